target_sources(plait_tests PRIVATE abi_test.cpp driver_test.cpp lowering_test.cpp queue_test.cpp)
set_source_files_properties(abi_test.cpp TARGET_DIRECTORY plait_tests
  PROPERTIES COMPILE_OPTIONS "$<$<BOOL:${PLAIT_WGPU_DIR}>:-isystem${PLAIT_WGPU_DIR}>")
