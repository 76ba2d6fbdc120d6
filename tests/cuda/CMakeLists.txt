target_sources(plait_tests PRIVATE abi_test.cpp disk_cache_test.cpp graph_test.cpp memory_test.cpp
  source_check.cpp)
if(EXISTS ${PLAIT_CUDA_DIR}/include/cuda.h AND EXISTS ${PLAIT_CUDA_DIR}/include/nvrtc.h)
  set(abi_definitions PLAIT_HAS_CUDA_HEADERS)
  set(abi_options -isystem ${PLAIT_CUDA_DIR}/include)
  # cuBLAS's headers need the runtime's of their own release, so a toolkit's folder goes first.
  if(EXISTS /usr/local/cuda/include/cublasLt.h)
    list(APPEND abi_definitions PLAIT_HAS_CUBLAS_HEADERS)
    list(PREPEND abi_options -isystem /usr/local/cuda/include)
  endif()
  set_source_files_properties(abi_test.cpp TARGET_DIRECTORY plait_tests PROPERTIES
    COMPILE_DEFINITIONS "${abi_definitions}" COMPILE_OPTIONS "${abi_options}")
endif()
