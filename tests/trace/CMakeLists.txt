add_executable(traced_program traced_program.cpp)
plait_configure(traced_program)
target_include_directories(traced_program PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(traced_program PRIVATE plait::plait fmt::fmt)

set(check_trace ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/check_trace.py
  $<TARGET_FILE:traced_program>)
foreach(device cpu check cuda)
  plait_add_test(trace.${device} COMMAND ${check_trace} ${device})
endforeach()
plait_add_test(trace.webgpu ${webgpu_need} COMMAND ${check_trace} webgpu)
plait_add_test(trace.webgpu_baseline ${webgpu_need} COMMAND ${check_trace} webgpu
  ENVIRONMENT PLAIT_WEBGPU_BASELINE=1)
