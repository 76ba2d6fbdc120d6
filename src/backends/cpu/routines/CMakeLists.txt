target_sources(plait PRIVATE openblas.cpp routines.cpp)
target_sources(plait PRIVATE matmul.cpp matmul_loops.cpp)
set_source_files_properties(matmul_loops.cpp TARGET_DIRECTORY plait PROPERTIES
  COMPILE_OPTIONS "${vectorised}")

target_sources(plait PRIVATE fourier.cpp)
set_source_files_properties(fourier.cpp TARGET_DIRECTORY plait PROPERTIES
  COMPILE_OPTIONS "${optimised};-idirafter;${PLAIT_POCKETFFT_INCLUDE_DIR}")
target_sources(plait PRIVATE lapack.cpp)
