find_package(hwy CONFIG REQUIRED)
find_package(SLEEF MODULE REQUIRED)
target_link_libraries(plait PRIVATE hwy::hwy SLEEF::SLEEF)

set(loops loops/arithmetic.cpp loops/casts.cpp loops/maths.cpp loops/moves.cpp)
target_sources(plait PRIVATE ${loops} cost.cpp emitter.cpp executor.cpp folds.cpp functions.cpp
  host_memory.cpp listing.cpp lower.cpp machine.cpp registers.cpp thread_pool.cpp tiling.cpp
  values.cpp)

# The loops rely on the vectoriser, in every build type. The last two options change no result:
# they only say that nothing reads errno or the floating-point status flags.
set_source_files_properties(${loops} TARGET_DIRECTORY plait PROPERTIES
  COMPILE_OPTIONS "-O3;-fno-math-errno;-fno-trapping-math")
