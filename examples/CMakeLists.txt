add_executable(strew_example segment_sum.cpp)
target_link_libraries(strew_example PRIVATE strew::strew)
add_test(NAME example COMMAND strew_example)
set_tests_properties(example PROPERTIES PASS_REGULAR_EXPRESSION "6 8 3 4")
