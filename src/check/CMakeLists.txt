# `python -m strew check`, and the reference that the tests share with it. It uses the public API
# alone, from whichever build of the library its user links.
file(GLOB sources CONFIGURE_DEPENDS *.cpp reference/*.cpp)
add_library(strew_check STATIC EXCLUDE_FROM_ALL ${sources})
target_include_directories(strew_check PUBLIC .. ../../include)
target_link_libraries(strew_check PRIVATE fmt::fmt-header-only)
target_compile_options(strew_check PRIVATE -O2)
