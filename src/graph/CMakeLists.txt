target_sources(plait PRIVATE layout.cpp make.cpp node.cpp)
