# libFuzzer targets, built from only the sources that they reach.
set(src ${PROJECT_SOURCE_DIR}/src)

function(plait_configure_fuzzing target)
  plait_configure(${target})
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include ${src})
  # clang spells one of fmt 9's symbols otherwise than the g++ that built the system's library.
  target_link_libraries(${target} PRIVATE fmt::fmt$<$<CXX_COMPILER_ID:Clang>:-header-only>)
endfunction()

if(NOT PLAIT_BUILD_FUZZERS)
  # The tests' build only compiles them, which keeps them in step with the library.
  add_library(fuzz_targets OBJECT einsum.cpp files.cpp)
  plait_configure_fuzzing(fuzz_targets)
  target_compile_definitions(fuzz_targets PRIVATE PLAIT_FUZZ_FORMAT=npy)
  target_compile_options(fuzz_targets PRIVATE -O0)
  return()
endif()

if(NOT CMAKE_CXX_COMPILER_ID MATCHES Clang)
  message(FATAL_ERROR "PLAIT_BUILD_FUZZERS needs clang. Use the preset 'fuzz', or ./dev fuzz.")
endif()
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
add_compile_options(${sanitizers} -O1 -g -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
add_link_options(${sanitizers})

add_library(fuzzed STATIC ${src}/core/types.cpp ${src}/io/file.cpp ${src}/io/npy_header.cpp
  ${src}/io/readers.cpp ${src}/io/safetensors_header.cpp ${src}/io/zip_reader.cpp
  ${src}/ops/einsum_labels.cpp)
plait_configure_fuzzing(fuzzed)
target_include_directories(fuzzed SYSTEM PRIVATE ${PLAIT_JSON_INCLUDE_DIR})
target_link_libraries(fuzzed PRIVATE ZLIB::ZLIB)

function(plait_add_fuzzer name source)
  add_executable(fuzz_${name} ${source})
  plait_configure_fuzzing(fuzz_${name})
  target_link_libraries(fuzz_${name} PRIVATE fuzzed)
endfunction()

plait_add_fuzzer(einsum einsum.cpp)
foreach(format npy npz safetensors)
  plait_add_fuzzer(${format} files.cpp)
  target_compile_definitions(fuzz_${format} PRIVATE PLAIT_FUZZ_FORMAT=${format})
endforeach()
