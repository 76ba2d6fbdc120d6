target_sources(plait PRIVATE atomics.cpp division.cpp float_casts.cpp floats.cpp integers.cpp
  lower.cpp narrow.cpp pairs.cpp storage.cpp words.cpp)
