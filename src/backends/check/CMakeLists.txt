target_sources(plait PRIVATE check.cpp checker.cpp journal.cpp launch.cpp memory.cpp races.cpp
  report.cpp)
