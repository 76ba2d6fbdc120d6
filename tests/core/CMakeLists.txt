target_sources(plait_tests PRIVATE waits_test.cpp)
