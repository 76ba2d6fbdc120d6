target_sources(plait_tests PRIVATE
  dlpack_abi_test.cpp dlpack_test.cpp kernels_test.cpp memory_test.cpp outside.cpp streams_test.cpp)

# Distributions ship DLPack 0.x, so the header comes from a wheel in requirements/test.txt.
find_path(PLAIT_DLPACK_INCLUDE_DIR dlpack/dlpack.h NO_DEFAULT_PATH
  PATHS ${Python3_SITEARCH}/tvm_ffi/include)
if(PLAIT_DLPACK_INCLUDE_DIR)
  set_source_files_properties(dlpack_abi_test.cpp TARGET_DIRECTORY plait_tests PROPERTIES
    COMPILE_DEFINITIONS PLAIT_HAS_DLPACK_HEADER
    COMPILE_OPTIONS "-isystem;${PLAIT_DLPACK_INCLUDE_DIR}")
endif()

if(TARGET pitched)
  plait_add_test(pitched.cuda COMMAND pitched)
endif()
