target_sources(plait PRIVATE file.cpp npy.cpp npy_header.cpp)
