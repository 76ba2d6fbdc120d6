if(EMSCRIPTEN)
  target_sources(plait PRIVATE absent.cpp)
  return()
endif()

target_link_libraries(plait PRIVATE ZLIB::ZLIB)
target_include_directories(plait SYSTEM PRIVATE ${PLAIT_JSON_INCLUDE_DIR})
target_sources(plait PRIVATE file.cpp io.cpp npy_header.cpp readers.cpp safetensors_header.cpp
  zip_reader.cpp zip_writer.cpp)
