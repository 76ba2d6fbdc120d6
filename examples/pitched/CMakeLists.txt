# The example calls the CUDA runtime, as an application would. It needs no CUDA compiler.
find_path(PLAIT_CUDART_INCLUDE_DIR crt/host_defines.h
  HINTS ${PLAIT_CUDA_DIR}/include ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES include)
if(PLAIT_CUDART_INCLUDE_DIR)
  find_library(PLAIT_CUDART_LIBRARY cudart_static
    HINTS ${PLAIT_CUDART_INCLUDE_DIR}/../lib64 ${PLAIT_CUDART_INCLUDE_DIR}/../lib)
endif()
if(NOT PLAIT_CUDART_LIBRARY OR NOT EXISTS ${PLAIT_CUDART_INCLUDE_DIR}/cuda_runtime_api.h)
  message(STATUS "The CUDA toolkit was not found, so examples/pitched is left out")
  return()
endif()

add_executable(pitched main.cpp)
plait_configure(pitched)
target_include_directories(pitched SYSTEM PRIVATE ${PLAIT_CUDART_INCLUDE_DIR})
target_link_libraries(pitched PRIVATE plait::plait ${PLAIT_CUDART_LIBRARY} Threads::Threads
  ${CMAKE_DL_LIBS} rt)
