target_sources(plait PRIVATE driver.cpp probe.cpp queue.cpp timer.cpp wgsl.cpp)

if(EMSCRIPTEN)
  target_sources(plait PRIVATE browser_device.cpp)
  set(library ${CMAKE_CURRENT_SOURCE_DIR}/browser.js)
  target_link_options(plait INTERFACE --js-library=${library})
  set_property(TARGET plait APPEND PROPERTY INTERFACE_LINK_DEPENDS ${library})
else()
  target_sources(plait PRIVATE wgpu_abort.cpp wgpu_device.cpp wgpu_library.cpp)
  set_source_files_properties(wgpu_library.cpp TARGET_DIRECTORY plait
    PROPERTIES COMPILE_DEFINITIONS "PLAIT_WGPU_DIR=\"${PLAIT_WGPU_DIR}\"")
endif()
