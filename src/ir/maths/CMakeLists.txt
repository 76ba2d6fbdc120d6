target_sources(plait PRIVATE arithmetic.cpp exponential.cpp floats.cpp inverse_trigonometric.cpp
  logarithm.cpp maths.cpp trigonometric.cpp)
