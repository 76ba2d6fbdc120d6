target_sources(plait PRIVATE maths.cpp)
