target_sources(plait_tests PRIVATE functions_test.cpp fusion_test.cpp limits_test.cpp
  partition_test.cpp strategies_test.cpp)
