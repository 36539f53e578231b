function(add_example name output)
  add_executable(strew_${name} ${name}.cpp)
  target_link_libraries(strew_${name} PRIVATE strew::strew)
  add_test(NAME example_${name} COMMAND strew_${name})
  set_tests_properties(example_${name} PROPERTIES PASS_REGULAR_EXPRESSION "${output}")
endfunction()

add_example(segment_sum "6 8 3 4")
add_example(attention "20 30 0 0 1 2")
