cmake_minimum_required(VERSION 3.21)
project(radonflow_examples LANGUAGES CXX)

find_package(radonflow REQUIRED)
enable_testing()

file(GLOB examples *.cpp)
foreach(example IN LISTS examples)
  cmake_path(GET example STEM name)
  add_executable(${name} ${example})
  target_link_libraries(${name} PRIVATE radonflow::radonflow)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
