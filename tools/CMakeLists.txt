add_executable(plait-info plait_info.cpp)
plait_configure(plait-info)
target_compile_definitions(plait-info PRIVATE PLAIT_VERSION="${PROJECT_VERSION}")
target_link_libraries(plait-info PRIVATE plait::plait)
