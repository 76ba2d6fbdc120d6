target_sources(plait PRIVATE atomics.cpp control_flow.cpp converge.cpp division.cpp float_casts.cpp
  floats.cpp integers.cpp limits.cpp lower.cpp narrow.cpp pairs.cpp storage.cpp subgroups.cpp
  words.cpp)
