target_link_libraries(plait PRIVATE hwy::hwy SLEEF::SLEEF)

set(inner_loops folds.cpp machine.cpp loops/arithmetic.cpp loops/casts.cpp loops/lanes.cpp
  loops/maths.cpp loops/moves.cpp loops/philox.cpp loops/polynomials.cpp loops/statistics.cpp)
target_sources(plait PRIVATE ${inner_loops} cost.cpp emitter.cpp executor.cpp functions.cpp
  host_memory.cpp listing.cpp lower.cpp operations.cpp panels.cpp registers.cpp thread_pool.cpp
  tiling.cpp values.cpp)

# The loops rely on the optimiser, in every build type. A sanitizer's checks leave it little to gain,
# and make it several times slower.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  set(optimised -O2)
  # The last two change no result: they only say that nothing reads errno or the status flags.
  set(vectorised -O3 -fno-math-errno -fno-trapping-math)
endif()
set_source_files_properties(${inner_loops} TARGET_DIRECTORY plait PROPERTIES
  COMPILE_OPTIONS "${vectorised}")
add_subdirectory(workgroups)
add_subdirectory(primitives)
add_subdirectory(routines)
