target_link_libraries(plait_tests PRIVATE hwy::hwy)
target_sources(plait_tests PRIVATE executor_test.cpp float_mode_test.cpp folds_test.cpp
  host_driver.cpp lines.cpp loops_test.cpp order_test.cpp random_programs.cpp scatter_test.cpp
  sketch.cpp tilings_test.cpp workgroups_test.cpp)
