target_sources(plait_tests PRIVATE arguments_test.cpp faults_test.cpp fused_test.cpp
  statements_test.cpp together_test.cpp)

if(PLAIT_BUILD_EXAMPLES)
  target_sources(plait_tests PRIVATE examples_test.cpp)
  target_link_libraries(plait_tests PRIVATE plait_kernel_examples)
endif()

# The code of the guide, as one program.
set(guide ${PROJECT_SOURCE_DIR}/docs/kernels.md)
add_custom_command(OUTPUT guide.cpp DEPENDS ${guide} extract_guide.py
  COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/extract_guide.py ${guide} guide.cpp)
add_executable(kernel_guide guide.cpp)
plait_configure(kernel_guide)
target_compile_options(kernel_guide PRIVATE -O0 -Wno-shadow)
target_link_libraries(kernel_guide PRIVATE plait::plait)
plait_add_test(kernel_guide COMMAND kernel_guide ENVIRONMENT PLAIT_DEVICE=check)

plait_add_test(kernel_misuse COMMAND ${Python3_EXECUTABLE}
  ${CMAKE_CURRENT_SOURCE_DIR}/check_misuse.py ${CMAKE_CXX_COMPILER} ${PROJECT_SOURCE_DIR}/include)
