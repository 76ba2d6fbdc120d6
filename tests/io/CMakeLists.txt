target_sources(plait_tests PRIVATE load_test.cpp npy_files.cpp save_test.cpp)

add_executable(npy_copy npy_copy.cpp)
plait_configure(npy_copy)
target_link_libraries(npy_copy PRIVATE plait::plait)
plait_add_test(npy_against_numpy COMMAND ${Python3_EXECUTABLE}
  ${CMAKE_CURRENT_SOURCE_DIR}/check_npy.py $<TARGET_FILE:npy_copy>)
