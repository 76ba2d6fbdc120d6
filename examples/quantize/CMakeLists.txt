add_executable(quantize main.cpp options.cpp picture.cpp)
plait_configure(quantize)
target_include_directories(quantize SYSTEM PRIVATE ${PLAIT_STB_INCLUDE_DIR})
target_link_libraries(quantize PRIVATE plait::plait)
