# The tests and the benchmarks link these too.
add_library(plait_kernel_examples STATIC atomics.cpp elementwise.cpp matrices.cpp mandelbrot.cpp
  reduction.cpp vectors.cpp)
plait_configure(plait_kernel_examples)
target_include_directories(plait_kernel_examples PUBLIC .)
target_link_libraries(plait_kernel_examples PUBLIC plait::plait)
