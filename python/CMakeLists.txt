find_package(nanobind CONFIG REQUIRED)
# Our warnings are for our source, not for nanobind's, which is built here too.
get_directory_property(warnings COMPILE_OPTIONS)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")
file(GLOB sources CONFIGURE_DEPENDS *.cpp arrays/*.cpp)
nanobind_add_module(_core STABLE_ABI NB_DOMAIN strew NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
target_compile_options(_core PRIVATE ${warnings})
target_link_libraries(_core PRIVATE strew_check strew::strew)
target_compile_definitions(_core PRIVATE STREW_VERSION="${PROJECT_VERSION}")
set_target_properties(_core PROPERTIES INSTALL_RPATH "${own_folder}/lib")
install(TARGETS _core LIBRARY DESTINATION .)
install(DIRECTORY bridge DESTINATION .)  # As source, which is compiled against the user's PyTorch.

file(GLOB metadata "${NB_DIR}/../nanobind-*.dist-info/licenses")
install_notice(nanobind nanobind-dev "${NB_DIR}" ${metadata})
# nanobind's hash map comes with no licence file, but its header opens with the text.
get_target_property(folder tsl::robin_map INTERFACE_INCLUDE_DIRECTORIES)
file(READ "${folder}/tsl/robin_map.h" header)
string(FIND "${header}" "#ifndef" length)
string(SUBSTRING "${header}" 0 ${length} notice)
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/robin_map/LICENSE" "${notice}")
install_notice(robin_map robin-map-dev "${CMAKE_CURRENT_BINARY_DIR}/robin_map")
