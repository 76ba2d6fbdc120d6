# pytest on the package in the build tree, with a process for each device.
if(NOT PLAIT_BUILD_PYTHON)
  return()
endif()

function(plait_add_pytest name device)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "ENVIRONMENT")
  plait_add_test(python.${name} ${${device}_need}
    COMMAND ${Python_EXECUTABLE} -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR} --device ${device}
    ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python ${arg_ENVIRONMENT})
endfunction()

foreach(device cpu webgpu cuda check)
  plait_add_pytest(${device} ${device})
endforeach()
plait_add_pytest(webgpu_baseline webgpu ENVIRONMENT PLAIT_WEBGPU_BASELINE=1)
