add_subdirectory(cpu)
add_subdirectory(cuda)
add_subdirectory(webgpu)
target_sources(plait PRIVATE registry.cpp)
