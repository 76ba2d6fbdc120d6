target_sources(plait_tests PRIVATE accuracy_test.cpp exact_values_test.cpp sweep.cpp)
