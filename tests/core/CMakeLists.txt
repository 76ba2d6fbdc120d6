target_sources(plait_tests PRIVATE lru_cache_test.cpp memory_test.cpp waits_test.cpp)
