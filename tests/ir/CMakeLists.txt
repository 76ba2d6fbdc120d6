target_sources(plait_tests PRIVATE atomics_test.cpp builder_test.cpp collectives_test.cpp
  control_flow_test.cpp driver_fixture.cpp kernel_cache_test.cpp launch_test.cpp operations_test.cpp
  reference.cpp storage_test.cpp)
