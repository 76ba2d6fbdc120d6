target_sources(plait_tests PRIVATE boxes_test.cpp compile_test.cpp functions_test.cpp fusion_test.cpp
  limits_test.cpp partition_test.cpp strategies_test.cpp)

if(PLAIT_BUILD_BENCHMARKS)
  plait_add_test(planning FULL ENVIRONMENT PLAIT_DEVICE=cpu
    COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/check_linear_time.py
      $<TARGET_FILE:plait-bench>)
endif()
