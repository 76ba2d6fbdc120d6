target_sources(plait PRIVATE borrow.cpp copy_to.cpp dlpack.cpp foreign.cpp streams.cpp)
