# Only the rival kernels need nvcc, so the program is built on request, where there is one.
find_package(CUDAToolkit QUIET)
if(NOT CUDAToolkit_NVCC_EXECUTABLE OR NOT TARGET plait_kernel_examples)
  return()
endif()

add_custom_command(OUTPUT against_cuda.o DEPENDS against_cuda.cu DEPFILE against_cuda.d
  COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++20 -O3 -fmad=false -arch=all-major
    -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/examples/kernels -MD -MF against_cuda.d
    -c ${CMAKE_CURRENT_SOURCE_DIR}/against_cuda.cu -o against_cuda.o)
add_executable(plait-against-cuda EXCLUDE_FROM_ALL against_cuda.o)
set_target_properties(plait-against-cuda PROPERTIES LINKER_LANGUAGE CXX)
target_link_libraries(plait-against-cuda PRIVATE plait_kernel_examples CUDA::cudart_static)
