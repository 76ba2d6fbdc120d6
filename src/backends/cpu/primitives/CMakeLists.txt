set(inner_loops fold_loops.cpp folder.cpp key_loops.cpp networks.cpp select.cpp sort.cpp
  top.cpp word_sort.cpp)
target_sources(plait PRIVATE ${inner_loops} job.cpp operands.cpp prepared.cpp
  ranking.cpp results.cpp scan.cpp scatter.cpp segments.cpp)
set_source_files_properties(${inner_loops} TARGET_DIRECTORY plait PROPERTIES
  COMPILE_OPTIONS "${vectorised}")
