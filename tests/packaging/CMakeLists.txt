# An outside project links Plait in each of the supported ways.
set(check ${CMAKE_CURRENT_SOURCE_DIR}/check.sh)
set(work ${CMAKE_CURRENT_BINARY_DIR}/work)
set(toolchain -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
  -DCMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER})
if(CMAKE_GENERATOR MATCHES Ninja)
  list(APPEND toolchain -GNinja)
endif()
# With the same options as this build, ccache makes the second compilation of Plait nearly free.
set(options -DPLAIT_WARNINGS_AS_ERRORS=${PLAIT_WARNINGS_AS_ERRORS}
  -DPLAIT_WGPU_DIR=${PLAIT_WGPU_DIR} -DPLAIT_CUDA_DIR=${PLAIT_CUDA_DIR})

if(PLAIT_INSTALL)
  plait_add_test(packaging.install COMMAND ${check} install ${work}/install ${PROJECT_BINARY_DIR}
    "$<CONFIG>" ${toolchain} -DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS})
endif()
plait_add_test(packaging.fetch COMMAND ${check} fetch ${work}/fetch ${toolchain} ${options})
plait_add_test(packaging.fetch_shared
  COMMAND ${check} fetch ${work}/fetch_shared ${toolchain} ${options} -DBUILD_SHARED_LIBS=ON)

if(PLAIT_BUILD_PYTHON)
  plait_add_test(packaging.pip FULL COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_pip.sh ${work}/pip
    ${Python_EXECUTABLE} $<IF:$<CONFIG:>,None,$<CONFIG>> ${toolchain}
    -DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}
    -DPLAIT_WARNINGS_AS_ERRORS=${PLAIT_WARNINGS_AS_ERRORS})
endif()
