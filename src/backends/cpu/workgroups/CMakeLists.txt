set(inner_loops accesses.cpp atomics.cpp batch.cpp)
target_sources(plait PRIVATE ${inner_loops} interpreter.cpp kernel.cpp link.cpp listing.cpp
  translate.cpp)
set_source_files_properties(${inner_loops} TARGET_DIRECTORY plait PROPERTIES
  COMPILE_OPTIONS "${optimised}")
