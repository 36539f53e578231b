# The objects are a target of their own so that tests can reach what the library does not export.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS
  core/*.cpp plan/*.cpp ops/*.cpp profile/*.cpp backend/cpu/*.cpp backend/gpu/*.cpp math/*.cpp)
add_library(strew_objects OBJECT ${sources})
target_include_directories(strew_objects PUBLIC . ../include)
target_include_directories(strew_objects SYSTEM PUBLIC "${XXHASH_INCLUDE_DIR}")
target_compile_definitions(strew_objects PUBLIC XXH_INLINE_ALL)
target_link_libraries(strew_objects PUBLIC fmt::fmt-header-only hwy::hwy TBB::tbb ${CMAKE_DL_LIBS})
# Highway numbers its targets differently in each release, but always from best to worst. This keeps
# AVX-512, AVX2, NEON and the baseline; the others would run the same instructions, or untested ones.
target_compile_definitions(strew_objects PUBLIC
  "HWY_DISABLED_TARGETS=((HWY_AVX3-1)|HWY_SSE4|HWY_SSSE3|((HWY_NEON-1)&-32768))")
# Without contraction, results do not depend on which instructions a processor has. Buffers are
# read under several types, and no floating-point trap is ever enabled.
target_compile_options(strew_objects PUBLIC
  -ffp-contract=off -fno-strict-aliasing -fno-trapping-math -fopenmp-simd)

if(STREW_CUDA)
  file(GLOB kernels CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
    backend/gpu/kernels/* backend/cuda/kernels/*/*)
  list(APPEND kernels core/buckets.h core/element.h core/reducers.h plan/members.h plan/operands.h
    plan/padded.h plan/repeats.h)
  set(embed "${PROJECT_SOURCE_DIR}/cmake/embed_sources.cmake")
  add_custom_command(
    OUTPUT kernel_sources.cpp
    COMMAND "${CMAKE_COMMAND}" "-DROOT=${CMAKE_CURRENT_SOURCE_DIR}" "-DFILES=${kernels}"
            -DOUTPUT=kernel_sources.cpp -P "${embed}"
    DEPENDS ${kernels} "${embed}"
    VERBATIM)

  file(GLOB sources CONFIGURE_DEPENDS backend/cuda/*.cpp backend/cuda/runtime/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/absent.cpp$")
  target_sources(strew_objects PRIVATE ${sources} kernel_sources.cpp)
  target_include_directories(strew_objects SYSTEM PUBLIC "${CUDA_HEADER_DIR}" "${NVRTC_HEADER_DIR}")
else()
  target_sources(strew_objects PRIVATE backend/cuda/runtime/absent.cpp)
endif()

add_library(strew SHARED)
add_library(strew::strew ALIAS strew)
target_link_libraries(strew PRIVATE $<BUILD_INTERFACE:strew_objects>)
target_compile_features(strew PUBLIC cxx_std_20)
target_include_directories(strew PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# A wheel cannot hold symbolic links, and nothing outside it links its library.
if(NOT SKBUILD)
  set_target_properties(strew PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()
# Its handlers for fork and exit must outlive any dlclose. Apple's linker has neither flag.
if(NOT APPLE)
  set(exports "${PROJECT_SOURCE_DIR}/cmake/exports.map")
  target_link_options(strew PRIVATE LINKER:-z,nodelete "LINKER:--version-script=${exports}")
  set_target_properties(strew PROPERTIES LINK_DEPENDS "${exports}")
endif()
