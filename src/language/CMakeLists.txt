target_sources(plait PRIVATE addressing.cpp arrays.cpp collectives.cpp flow.cpp functions.cpp fused.cpp geometry.cpp
  kernel.cpp kernel_recorder.cpp ranges.cpp recorder.cpp threads.cpp values.cpp variants.cpp)
