# The parts are a target of their own so that tests can reach them.
file(GLOB sources CONFIGURE_DEPENDS backends/*.cpp)
list(FILTER sources EXCLUDE REGEX "/main.cpp$")
add_library(strew_bench_parts OBJECT ${sources})
target_include_directories(strew_bench_parts INTERFACE .)
target_link_libraries(strew_bench_parts PUBLIC strew::strew)
target_compile_options(strew_bench_parts PUBLIC -O1)  # The time goes to the library.

add_executable(strew_bench backends/main.cpp)
target_link_libraries(strew_bench PRIVATE strew_bench_parts)
# NVIDIA's packages keep the compiler beside its header.
target_compile_definitions(strew_bench PRIVATE NVRTC_FOLDER="${NVRTC_HEADER_DIR}/../lib")

# About one workload a family, since lavapipe is slow to compile their kernels.
add_test(NAME bench_on_vulkan
  COMMAND strew_bench --device cpu --device vk:0 --shrink 512 --batch-us 1
          transpose_bf16 columns_u8 rows100 mean_rows ordered/moe vit197 weighted
          update/rows_f32 call/fill)
set_tests_properties(bench_on_vulkan PROPERTIES
  ENVIRONMENT LP_NUM_THREADS=1 SKIP_REGULAR_EXPRESSION "vk:0 is not one of the usable devices")
