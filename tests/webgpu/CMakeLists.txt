target_sources(plait_tests PRIVATE abi_test.cpp driver_test.cpp exact_floats_test.cpp
  lowering_test.cpp queue_test.cpp)
set_source_files_properties(abi_test.cpp TARGET_DIRECTORY plait_tests
  PROPERTIES COMPILE_OPTIONS "$<$<BOOL:${PLAIT_WGPU_DIR}>:-isystem${PLAIT_WGPU_DIR}>")

# A stand-in for the Vulkan loader, with which the Python tests make a device fail.
add_library(failing_vulkan SHARED failing_vulkan.cpp)
plait_configure(failing_vulkan)
target_compile_features(failing_vulkan PRIVATE cxx_std_20)
target_link_libraries(failing_vulkan PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(failing_vulkan PROPERTIES OUTPUT_NAME vulkan SOVERSION 1)
