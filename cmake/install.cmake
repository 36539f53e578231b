# Installs the library, its headers, its CMake package, and the shared libraries that it carries.
include(CMakePackageConfigHelpers)
set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/strew")
write_basic_package_version_file(strewConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(TARGETS strew EXPORT strew)
install(EXPORT strew NAMESPACE strew:: FILE strewConfig.cmake DESTINATION "${package_folder}")
install(FILES "${PROJECT_BINARY_DIR}/strewConfigVersion.cmake" DESTINATION "${package_folder}")
install(DIRECTORY include/ TYPE INCLUDE)

# Linux loads one library of each soname into a process. Under its usual name, the wheel's oneTBB
# would stand in for the newer one that a later import needs.
function(install_under_own_name library)
  find_program(PATCHELF patchelf NO_CACHE REQUIRED)
  set(name $<TARGET_SONAME_FILE_NAME:${library}>)
  set(folder "\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_LIBDIR}")
  install(FILES $<TARGET_FILE:${library}> TYPE LIB RENAME strew-${name})
  install(CODE "
    execute_process(COMMAND \"${PATCHELF}\" --set-soname strew-${name} strew-${name}
      WORKING_DIRECTORY \"${folder}\" COMMAND_ERROR_IS_FATAL ANY)
    execute_process(COMMAND \"${PATCHELF}\" --replace-needed ${name} strew-${name} libstrew.so
      WORKING_DIRECTORY \"${folder}\" COMMAND_ERROR_IS_FATAL ANY)")
endfunction()

# A wheel carries the shared libraries that strew needs, and so does any installation that had to
# build them.
foreach(library TBB::tbb hwy::hwy)
  get_target_property(is_installed ${library} IMPORTED)
  get_target_property(type ${library} TYPE)
  if(NOT type STREQUAL SHARED_LIBRARY)
    continue()
  elseif(SKBUILD AND LINUX)
    install_under_own_name(${library})
  elseif(SKBUILD OR NOT is_installed)
    install(FILES $<TARGET_FILE:${library}> TYPE LIB RENAME $<TARGET_SONAME_FILE_NAME:${library}>)
  endif()
endforeach()
