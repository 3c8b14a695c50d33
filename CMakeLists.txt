cmake_minimum_required(VERSION 3.21)
project(radonflow VERSION 0.2.0 LANGUAGES CXX)

option(RADONFLOW_PYTHON "Build the Python extension" OFF)
option(RADONFLOW_TESTS "Build the C++ tests, examples and benchmarks" OFF)
set(RADONFLOW_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(GNUInstallDirs)

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>")
add_compile_options(-Wall -Wextra -fno-math-errno)
if(RADONFLOW_SANITIZE)
  add_compile_options(-fsanitize=${RADONFLOW_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${RADONFLOW_SANITIZE})
endif()

# Under pip, Eigen comes from the cmeel-eigen package, which keeps it in a prefix of its own.
list(TRANSFORM CMAKE_PREFIX_PATH APPEND /cmeel.prefix OUTPUT_VARIABLE cmeel_prefixes)
find_package(Eigen3 REQUIRED NO_MODULE HINTS ${cmeel_prefixes})
find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*/*.cpp)
add_library(radonflow SHARED ${sources})
add_library(radonflow::radonflow ALIAS radonflow)
target_compile_features(radonflow PUBLIC cxx_std_20)
target_include_directories(radonflow
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE src)
target_link_libraries(radonflow PUBLIC Eigen3::Eigen PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

include(cmake/InstructionSets.cmake)
include(cmake/Install.cmake)

if(RADONFLOW_PYTHON)
  add_subdirectory(python)
endif()
if(RADONFLOW_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
  # Built only on request, as in `cmake --build build --target sample_ring`.
  file(GLOB programs CONFIGURE_DEPENDS examples/cpp/*.cpp)
  foreach(program IN LISTS programs)
    cmake_path(GET program STEM name)
    add_executable(${name} EXCLUDE_FROM_ALL ${program})
    target_link_libraries(${name} PRIVATE radonflow)
  endforeach()
  add_executable(native EXCLUDE_FROM_ALL benchmarks/native.cpp)
  target_link_libraries(native PRIVATE radonflow)
endif()
