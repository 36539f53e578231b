set(INSTALL_GTEST OFF)
FetchContent_Declare(googletest
  GIT_REPOSITORY https://github.com/google/googletest GIT_TAG v1.15.2 GIT_SHALLOW ON
  SYSTEM FIND_PACKAGE_ARGS NAMES GTest)
FetchContent_MakeAvailable(googletest)

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp)
add_library(strew_test_support OBJECT ${sources})
target_include_directories(strew_test_support PUBLIC . ../../include)
target_link_libraries(strew_test_support PUBLIC GTest::gmock strew_check)
target_compile_options(strew_test_support INTERFACE -O1)  # Tests compile for longer than they run.
# NVIDIA's packages keep the compiler beside its header.
target_compile_definitions(strew_test_support PUBLIC NVRTC_FOLDER="${NVRTC_HEADER_DIR}/../lib")

# The exam that every backend sits, through the public API of the shared library.
file(GLOB sources CONFIGURE_DEPENDS suite/*.cpp)
add_executable(strew_suite ${sources})
target_link_libraries(strew_suite PRIVATE strew_test_support strew::strew)
add_test(NAME suite COMMAND strew_suite --gtest_filter=-*vulkan)
add_test(NAME suite_as_turing COMMAND strew_suite --as-turing --gtest_filter=*cuda)
set(all_were_skipped "PASSED  . 0 tests.\n(.  SKIPPED [^\n]*\n)*$")
add_test(NAME suite_as_virtual_gpu COMMAND strew_suite --as-virtual-gpu
  --gtest_filter=On/Scatter*cuda:On/Groups*cuda:On/Bincount*cuda)
set_tests_properties(suite_as_turing suite_as_virtual_gpu PROPERTIES
  SKIP_REGULAR_EXPRESSION "${all_were_skipped}")
set(cpu_flags --gtest_filter=-*cuda:*vulkan --as-small-cpu)
foreach(target best second third)
  add_test(NAME suite_on_${target}_target COMMAND strew_suite ${cpu_flags})
  set_tests_properties(suite_on_${target}_target PROPERTIES
    SKIP_REGULAR_EXPRESSION "could not apply --next-target")
  list(APPEND cpu_flags --next-target)
endforeach()

# lavapipe compiles shaders on one thread, so two processes use two cores better than its own threads
# do. They are the longest tests, so they start first.
function(add_vulkan_suite name filter environment)
  add_test(NAME ${name} COMMAND strew_suite --validate --gtest_filter=${filter} ${ARGN})
  set_tests_properties(${name} PROPERTIES COST 1000 ENVIRONMENT "LP_NUM_THREADS=1;${environment}"
    SKIP_REGULAR_EXPRESSION "could not apply --validate;${all_were_skipped}")
endfunction()
# These share most of their pipelines.
set(reductions On/Scatter*vulkan:On/Groups*vulkan:On/Order*vulkan:On/AsOnTheCpu*vulkan)
add_vulkan_suite(reductions_on_vulkan ${reductions} "")
add_vulkan_suite(the_rest_on_vulkan *vulkan-${reductions} "")
# A device with only what strew requires, whose subgroups have another size. These tests cover each
# kernel that works as a team, and compute nothing in float64.
set(modest_tests
  On/Vulkan* *.CountsEveryInteger* *.CountsIntoFew* *.FindsItsLength *.OutgrowsAMinlength* *.SortsAnyNumber*
  *.GroupsOfEveryLength* *.AListIntoFewBins* *.KeepsSubnormals* *.SetsLongLines* *.RunsInPlace
  *.TakesRowsThatFillACluster* *.TransposesLargeMatrices* *.CrossesToAndFromTheHost*
  *.LosesNoElementBetweenStretches *.LosesNoLabelBetweenBlocks *.AWrongSumIsNamed*)
list(JOIN modest_tests "/vulkan:" modest_tests)
add_vulkan_suite(suite_as_apple ${modest_tests}/vulkan LP_NATIVE_VECTOR_WIDTH=128
  --as-apple --as-discrete)
add_vulkan_suite(suite_as_flushing *.SubnormalsOverflows*/vulkan:*.AnyBitsConvert*/vulkan "" --as-flushing)

# Tests of what the library does not export, in folders that mirror its source.
file(GLOB sources CONFIGURE_DEPENDS core/*.cpp plan/*.cpp backend/*/*.cpp)
if(NOT STREW_CUDA)
  list(FILTER sources EXCLUDE REGEX "/cuda/[^/]*$")
endif()
if(NOT STREW_VULKAN)
  list(FILTER sources EXCLUDE REGEX "/vulkan/[^/]*$")
endif()
add_executable(strew_internal ${sources})
target_link_libraries(strew_internal PRIVATE strew_test_support strew_objects)
# The one beside the compiler knows every capability that the modules name.
get_filename_component(shader_tools "${GLSLC}" DIRECTORY)
find_program(SPIRV_VAL spirv-val HINTS "${shader_tools}")
set_source_files_properties(backend/vulkan/prune_test.cpp PROPERTIES
  COMPILE_DEFINITIONS SPIRV_VAL="${SPIRV_VAL}")
add_test(NAME internal COMMAND strew_internal --gtest_filter=-*vulkan:Radv*)
add_test(NAME internal_on_vulkan COMMAND strew_internal --validate --gtest_filter=*vulkan)
set_tests_properties(internal_on_vulkan PROPERTIES
  SKIP_REGULAR_EXPRESSION "could not apply --validate")
# AMD's own driver compiles for a chip that is not there. The first has subgroups of one size, and
# the second of two.
find_file(RADV_MANIFEST NAMES radeon_icd.${CMAKE_SYSTEM_PROCESSOR}.json radeon_icd.json
  PATHS /usr/share/vulkan/icd.d)
foreach(chip polaris10 navi21)
  add_test(NAME radv_compiles_for_${chip} COMMAND strew_internal --gtest_filter=Radv*)
  set_tests_properties(radv_compiles_for_${chip} PROPERTIES
    ENVIRONMENT "RADV_FORCE_FAMILY=${chip};VK_ICD_FILENAMES=${RADV_MANIFEST};VK_DRIVER_FILES=${RADV_MANIFEST}"
    SKIP_REGULAR_EXPRESSION "${all_were_skipped}")
endforeach()

# Random calls of every operator. lavapipe compiles a kernel for nearly each, so it gets few.
file(GLOB sources CONFIGURE_DEPENDS fuzz/*.cpp)
add_executable(strew_fuzz ${sources})
target_link_libraries(strew_fuzz PRIVATE strew_test_support strew::strew)
add_test(NAME fuzz COMMAND strew_fuzz --backend=cpu --as-small-cpu --count=6000)
add_test(NAME fuzz_on_cuda COMMAND strew_fuzz --backend=cuda --count=410)
add_test(NAME fuzz_on_vulkan COMMAND strew_fuzz --backend=vulkan --count=41)
set_tests_properties(fuzz_on_cuda fuzz_on_vulkan PROPERTIES
  SKIP_REGULAR_EXPRESSION "${all_were_skipped}")

# View construction and the planner, under libFuzzer if the build is instrumented for it.
file(GLOB sources CONFIGURE_DEPENDS fuzz/planner/*.cpp)
add_executable(strew_fuzz_planner ${sources})
target_include_directories(strew_fuzz_planner PRIVATE .)
target_link_libraries(strew_fuzz_planner PRIVATE strew_objects)
target_compile_options(strew_fuzz_planner PRIVATE -O1)
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  set_source_files_properties(fuzz/planner/main.cpp PROPERTIES HEADER_FILE_ONLY ON)
  target_link_options(strew_fuzz_planner PRIVATE -fsanitize=fuzzer)
else()
  add_test(NAME fuzz_planner COMMAND strew_fuzz_planner)
endif()
# Each compiles several times faster as one unit.
set_target_properties(strew_fuzz strew_fuzz_planner PROPERTIES
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
