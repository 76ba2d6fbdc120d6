cmake_minimum_required(VERSION 3.22)
project(plait VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "Fused n-dimensional arrays for C++20")

option(PLAIT_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(PLAIT_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(PLAIT_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
set(PLAIT_WGPU_DIR "" CACHE PATH "A folder with wgpu-native and its headers, searched at run time")
set(PLAIT_CUDA_DIR "" CACHE PATH "A folder with CUDA's lib/ and include/, searched at run time")

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_path(PLAIT_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# Applies the project's warnings and floating-point rules to one of its own targets.
function(plait_configure target)
  # Contraction to FMA would make a result depend on what was fused with it.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers
    -ffp-contract=off $<$<BOOL:${PLAIT_WARNINGS_AS_ERRORS}>:-Werror>)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
endfunction()

add_library(plait)
add_library(plait::plait ALIAS plait)
plait_configure(plait)
set_target_properties(plait PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_features(plait PUBLIC cxx_std_20)
target_include_directories(plait
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE src ${PLAIT_XXHASH_INCLUDE_DIR})
target_link_libraries(plait PRIVATE fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
add_subdirectory(src)

if(PLAIT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(PLAIT_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
