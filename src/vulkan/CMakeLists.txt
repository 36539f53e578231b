# Adds the Vulkan backend to the library. Each kernel is built into modules/, and embedded.
if(NOT STREW_VULKAN)
  target_sources(strew_objects PRIVATE absent.cpp)
  return()
endif()

# A device rejects a module that names a capability it lacks, so these are built once more with one.
set(kernels_with_float64
  bincount_exact copy_rows copy_tiles dot_rows reduce_pieces scatter_settle softmax_lines
  softmax_pieces softmax_spread)
set(kernels_with_float_atomics scatter_atomic bincount_shared)

set(module_folder "${CMAKE_CURRENT_BINARY_DIR}/modules")
file(MAKE_DIRECTORY "${module_folder}")
set(modules "")

# Further arguments go to glslc.
function(add_module name source)
  set(module "${module_folder}/${name}.spv")
  add_custom_command(
    OUTPUT "${module}"
    COMMAND "${GLSLC}" --target-env=vulkan1.2 -O -I "${PROJECT_SOURCE_DIR}/src" ${ARGN}
            $<$<BOOL:${STREW_WERROR}>:-Werror> -MD -MF "${module}.d" -o "${module}" "${source}"
    DEPENDS "${source}"
    DEPFILE "${module}.d"
    COMMENT "Building SPIR-V module ${name}"
    COMMAND_EXPAND_LISTS VERBATIM)
  set(modules ${modules} "${module}" PARENT_SCOPE)
endfunction()

file(GLOB kernels CONFIGURE_DEPENDS kernels/*.comp)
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

set(embedded "${CMAKE_CURRENT_BINARY_DIR}/modules.cpp")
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
list(FILTER sources EXCLUDE REGEX "/absent.cpp$")
file(GLOB runtime CONFIGURE_DEPENDS runtime/*.cpp)
# Vulkan's structures have many fields that are meant to stay zero.
set_source_files_properties(${runtime} TARGET_DIRECTORY strew_objects
  PROPERTIES COMPILE_OPTIONS -Wno-missing-field-initializers)
target_sources(strew_objects PRIVATE ${sources} ${runtime} "${embedded}")
target_include_directories(strew_objects SYSTEM PUBLIC "${VULKAN_HEADER_DIR}" "${VOLK_SOURCE_DIR}")
