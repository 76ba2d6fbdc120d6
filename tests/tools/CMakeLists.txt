if(PLAIT_BUILD_TOOLS)
  plait_add_test(plait-info
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_plait_info.sh $<TARGET_FILE:plait-info>)
endif()
