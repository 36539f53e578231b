# Adds the Vulkan backend to the library. Each kernel is built into modules/, and embedded.
if(NOT STREW_VULKAN)
  target_sources(strew_objects PRIVATE runtime/absent.cpp)
  return()
endif()

# A device rejects a module that names a capability it lacks, so these are built once more with one.
# So is every kernel of src/math that computes in float64.
set(kernels_with_float64
  bincount_exact copy_rows copy_tiles dot_rows index_bucket loss_gradient loss_terms loss_total
  pad_gradient probe reduce_pieces scatter_settle softmax_lines softmax_pieces softmax_spread)
set(kernels_with_float_atomics scatter_atomic bincount_shared probe)
set(kernels_with_fragments attend_fragments multiply_tiles)
set(math_without_float64
  ${kernels_with_fragments} attend attend_merge search sort_keys sort_lanes)

set(trial "${CMAKE_CURRENT_BINARY_DIR}/fragments.comp")
file(WRITE "${trial}" "#version 460
#extension GL_KHR_cooperative_matrix : require
#extension GL_EXT_bfloat16 : require
void main() {}")
execute_process(COMMAND "${GLSLC}" --target-env=vulkan1.2 -o "${trial}.spv" "${trial}"
  RESULT_VARIABLE lacks_fragments OUTPUT_QUIET ERROR_QUIET)
if(lacks_fragments)
  message(STATUS "strew: ${GLSLC} is older than 2025.2, so there will be no cooperative matrices")
  set(kernels_with_fragments "")
endif()

# Shaders take their arguments, enums and constants from the host's own headers.
set(enum_headers include/strew/dtype.h include/strew/ops.h)
set(headers src/plan/operands.h src/plan/members.h src/plan/padded.h)
foreach(family bad_index common copy index mask groups softmax loss)
  list(APPEND headers src/backend/gpu/kernels/${family}.h)
endforeach()
list(APPEND headers src/backend/vulkan/kernels/declarations.h)
list(TRANSFORM enum_headers PREPEND "${PROJECT_SOURCE_DIR}/")
list(TRANSFORM headers PREPEND "${PROJECT_SOURCE_DIR}/")

# Translates the headers so far, for the modules that are added from now on.
macro(declare_in folder)
  set(declared "${folder}")
  set(declare "${PROJECT_SOURCE_DIR}/cmake/declare_kernels.cmake")
  add_custom_command(
    OUTPUT "${declared}/declarations.glsl"
    COMMAND "${CMAKE_COMMAND}" "-DENUM_HEADERS=${enum_headers}" "-DHEADERS=${headers}"
            "-DOUTPUT=${declared}/declarations.glsl" -P "${declare}"
    DEPENDS ${enum_headers} ${headers} "${declare}"
    VERBATIM)
endmacro()

set(module_folder "${CMAKE_CURRENT_BINARY_DIR}/modules")
file(MAKE_DIRECTORY "${module_folder}")
set(modules "")

# Further arguments go to glslc.
function(add_module name source)
  set(module "${module_folder}/${name}.spv")
  cmake_path(GET source STEM kernel)
  add_custom_command(
    OUTPUT "${module}"
    COMMAND "${GLSLC}" --target-env=vulkan1.2 -O -I "${PROJECT_SOURCE_DIR}/src" -I "${declared}"
            -DSTREW_KERNEL_${kernel} ${ARGN}
            $<$<BOOL:${STREW_WERROR}>:-Werror> -MD -MF "${module}.d" -o "${module}" "${source}"
    DEPENDS "${source}" "${declared}/declarations.glsl"
    DEPFILE "${module}.d"
    COMMENT "Building SPIR-V module ${name}"
    COMMAND_EXPAND_LISTS VERBATIM)
  set(modules ${modules} "${module}" PARENT_SCOPE)
endfunction()

declare_in("${CMAKE_CURRENT_BINARY_DIR}")
file(GLOB kernels CONFIGURE_DEPENDS kernels/*/*.comp)
foreach(source IN LISTS kernels)
  cmake_path(GET source STEM name)
  add_module(${name} "${source}")
  if(name IN_LIST kernels_with_float64)
    add_module(${name}.float64 "${source}" -DSTREW_FLOAT64)
  endif()
  if(name IN_LIST kernels_with_float_atomics)
    add_module(${name}.float_atomics "${source}" -DSTREW_FLOAT_ATOMICS)
    add_module(${name}.float64_atomics "${source}" -DSTREW_FLOAT_ATOMICS -DSTREW_FLOAT64)
  endif()
endforeach()

# The arithmetic's names are kept from the other shaders.
file(GLOB more CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/include/strew/detail/math/*.h")
list(APPEND enum_headers ${more})
file(GLOB more CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/math/kernels/*.h")
list(APPEND headers ${more})
declare_in("${CMAKE_CURRENT_BINARY_DIR}/math")
file(GLOB kernels CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/math/kernels/*/*.comp")
foreach(source IN LISTS kernels)
  cmake_path(GET source STEM name)
  if(NOT name MATCHES "_fragments$")
    add_module(${name} "${source}")
  endif()
  if(NOT name IN_LIST math_without_float64)
    add_module(${name}.float64 "${source}" -DSTREW_FLOAT64)
  endif()
  if(name IN_LIST kernels_with_fragments)
    add_module(${name}.float16_fragments "${source}" -DSTREW_FRAGMENTS=float16_t)
    add_module(${name}.bfloat16_fragments "${source}" -DSTREW_FRAGMENTS=bfloat16_t -DSTREW_BFLOAT16)
  endif()
endforeach()

set(embedded "${CMAKE_CURRENT_BINARY_DIR}/module_words.cpp")
set(embed "${PROJECT_SOURCE_DIR}/cmake/embed_modules.cmake")
add_custom_command(
  OUTPUT "${embedded}"
  COMMAND "${CMAKE_COMMAND}" "-DFILES=${modules}" "-DOUTPUT=${embedded}" -P "${embed}"
  DEPENDS ${modules} "${embed}"
  VERBATIM)
add_custom_target(strew_modules DEPENDS "${embedded}")
add_dependencies(strew_objects strew_modules)

find_volk()
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE runtime CONFIGURE_DEPENDS runtime/*.cpp)
list(FILTER runtime EXCLUDE REGEX "/absent.cpp$")
# Vulkan's structures have many fields that are meant to stay zero.
set_source_files_properties(${runtime} TARGET_DIRECTORY strew_objects
  PROPERTIES COMPILE_OPTIONS -Wno-missing-field-initializers)
target_sources(strew_objects PRIVATE ${sources} ${runtime} "${embedded}")
target_include_directories(strew_objects SYSTEM PUBLIC "${VULKAN_HEADER_DIR}" "${VOLK_SOURCE_DIR}")
