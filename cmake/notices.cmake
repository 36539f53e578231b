# The licences of the libraries whose code ends up in strew's binaries are installed with them.
set(notice_folder "${CMAKE_INSTALL_DOCDIR}/licenses")

# Takes a library's notice from one of the further arguments, which are folders, or else from where
# a distribution keeps it.
function(install_notice name debian_package)
  string(TOUPPER STREW_NOTICE_${name} notice)
  find_file(${notice} NAMES LICENSE LICENSE.txt LICENSE.md copyright NO_CACHE NO_DEFAULT_PATH
    PATHS ${ARGN} /usr/share/doc/${debian_package} /usr/share/licenses/${name})
  if(${notice})
    file(REAL_PATH "${${notice}}" file)
    install(FILES "${file}" DESTINATION "${notice_folder}" RENAME ${name}.txt)
  else()
    message(WARNING "strew: the licence of ${name} was not found. "
                    "Name its file in ${notice} if you will pass this build on to others.")
  endif()
endfunction()

# Debian's notices refer to this text, where the libraries' own include it.
install(FILES /usr/share/common-licenses/Apache-2.0 DESTINATION "${notice_folder}" OPTIONAL)
