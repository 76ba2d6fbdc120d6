# pytest on the package in the build tree, with a process for each device.
if(NOT PLAIT_BUILD_PYTHON)
  return()
endif()

function(plait_add_pytest name device)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "ARGS;ENVIRONMENT")
  plait_add_test(python.${name} ${${device}_need} ${arg_UNPARSED_ARGUMENTS}
    COMMAND ${Python_EXECUTABLE} -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR} --device ${device}
      ${arg_ARGS}
    ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python
      PLAIT_FAILING_VULKAN=$<TARGET_FILE:failing_vulkan> ${arg_ENVIRONMENT})
endfunction()

foreach(device cpu cuda check)
  plait_add_pytest(${device} ${device})
endforeach()
set(baseline ENVIRONMENT PLAIT_WEBGPU_BASELINE=1)
plait_add_pytest(webgpu webgpu ARGS -m "not many_kernels")
plait_add_pytest(webgpu_baseline webgpu ARGS -m "not many_kernels" ${baseline})
plait_add_pytest(many_kernels.webgpu webgpu FULL ARGS -m many_kernels)
plait_add_pytest(many_kernels.webgpu_baseline webgpu FULL ARGS -m many_kernels ${baseline})
foreach(device cpu cuda webgpu)
  plait_add_pytest(accuracy.${device} ${device} FULL ARGS -k test_accuracy
    ENVIRONMENT PLAIT_ACCURACY_COUNT=500000)
  plait_add_pytest(endurance.${device} ${device} FULL ARGS -s -k test_endurance
    ENVIRONMENT PLAIT_ENDURANCE_COUNT=1000000)
endforeach()
