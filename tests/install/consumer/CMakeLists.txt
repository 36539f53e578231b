# A user's project, which knows strew only as an installed package.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

find_package(strew 0.1 REQUIRED)
add_executable(app ${SOURCES})
target_link_libraries(app PRIVATE strew::strew)
