target_sources(plait PRIVATE kernel.cpp)
