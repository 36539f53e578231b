# Each dependency is the installed library if there is one, and otherwise a pinned release.
include(FetchContent)

set(FMT_INSTALL OFF)
FetchContent_Declare(fmt
  GIT_REPOSITORY https://github.com/fmtlib/fmt GIT_TAG 11.0.2 GIT_SHALLOW ON
  SYSTEM FIND_PACKAGE_ARGS 9)

set(TBB_TEST OFF CACHE BOOL "")
set(TBB_STRICT OFF CACHE BOOL "")
set(TBB_INSTALL OFF CACHE BOOL "")
set(TBBMALLOC_BUILD OFF CACHE BOOL "")
FetchContent_Declare(TBB
  GIT_REPOSITORY https://github.com/uxlfoundation/oneTBB GIT_TAG v2021.13.0 GIT_SHALLOW ON
  SYSTEM FIND_PACKAGE_ARGS 2021 CONFIG)

foreach(part CONTRIB EXAMPLES INSTALL TESTS)
  set(HWY_ENABLE_${part} OFF CACHE BOOL "")
endforeach()
FetchContent_Declare(hwy
  GIT_REPOSITORY https://github.com/google/highway GIT_TAG 1.4.0 GIT_SHALLOW ON
  SYSTEM FIND_PACKAGE_ARGS 1.0.3 CONFIG)
FetchContent_MakeAvailable(fmt TBB hwy)
if(NOT TARGET hwy::hwy)
  add_library(hwy::hwy ALIAS hwy)
endif()
install_notice(fmt libfmt-dev ${fmt_SOURCE_DIR})
install_notice(tbb libtbb-dev ${tbb_SOURCE_DIR})
install_notice(highway libhwy-dev ${hwy_SOURCE_DIR})

# xxHash has no CMake package, and strew needs only its header.
find_path(XXHASH_INCLUDE_DIR xxhash.h)
if(NOT XXHASH_INCLUDE_DIR)
  FetchContent_Declare(xxhash
    GIT_REPOSITORY https://github.com/Cyan4973/xxHash GIT_TAG v0.8.2 GIT_SHALLOW ON)
  FetchContent_MakeAvailable(xxhash)
  set(XXHASH_INCLUDE_DIR "${xxhash_SOURCE_DIR}")
endif()
install_notice(xxhash libxxhash-dev ${xxhash_SOURCE_DIR})

# Of CUDA, the build needs two headers: from NVIDIA's Python packages, or else from a toolkit.
set(cuda_hints "")
if(Python_EXECUTABLE)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c "import nvidia; print(*nvidia.__path__, sep=';')"
    OUTPUT_VARIABLE cuda_hints OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
find_path(CUDA_HEADER_DIR cuda.h
  HINTS ${cuda_hints} ENV CUDA_HOME PATHS /usr/local/cuda
  PATH_SUFFIXES cu13/include cuda_runtime/include include)
find_path(NVRTC_HEADER_DIR nvrtc.h
  HINTS ${cuda_hints} ENV CUDA_HOME PATHS /usr/local/cuda
  PATH_SUFFIXES cu13/include cuda_nvrtc/include include)

# Of Vulkan, it needs glslc, and headers that know how to ask for MoltenVK (1.3.216 or newer).
function(check_vulkan_headers result folder)
  file(STRINGS "${folder}/vulkan/vulkan_core.h" lines REGEX "VK_KHR_portability_enumeration")
  if(NOT lines)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(GLSLC glslc HINTS ENV VULKAN_SDK PATH_SUFFIXES bin)
find_path(VULKAN_HEADER_DIR vulkan/vulkan_core.h
  HINTS ENV VULKAN_SDK PATH_SUFFIXES include VALIDATOR check_vulkan_headers)

# Sets VOLK_SOURCE_DIR. strew compiles volk's one source file itself, to keep its symbols private.
function(find_volk)
  find_path(VOLK_SOURCE_DIR volk.c HINTS "${VULKAN_HEADER_DIR}" PATH_SUFFIXES volk Volk)
  if(NOT VOLK_SOURCE_DIR)
    FetchContent_Declare(volk
      GIT_REPOSITORY https://github.com/zeux/volk GIT_TAG vulkan-sdk-1.3.296.0 GIT_SHALLOW ON
      SOURCE_SUBDIR none)
    FetchContent_MakeAvailable(volk)
    set(VOLK_SOURCE_DIR "${volk_SOURCE_DIR}" PARENT_SCOPE)
  endif()
  install_notice(volk libvulkan-volk-dev ${volk_SOURCE_DIR})
endfunction()
