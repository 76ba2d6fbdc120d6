# One GoogleTest program, to which each folder adds its sources.
find_package(GTest CONFIG REQUIRED)

add_executable(plait_tests main.cpp)
plait_configure(plait_tests)
target_include_directories(plait_tests PRIVATE . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(plait_tests PRIVATE plait::plait fmt::fmt GTest::gmock Threads::Threads
  ${CMAKE_DL_LIBS})
# The time goes to compiling the tests, not to running their own code.
target_compile_options(plait_tests PRIVATE -O0)

foreach(folder support ir maths plan cpu cuda webgpu array io packaging)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
