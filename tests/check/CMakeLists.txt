target_sources(plait_tests PRIVATE faults_test.cpp races_test.cpp)
