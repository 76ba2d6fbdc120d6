target_sources(plait PRIVATE
  evaluator.cpp evaluator_memory.cpp frame.cpp gpu_executor.cpp kernel_writer.cpp lanes.cpp
  line_schedule.cpp map.cpp partials.cpp recipe.cpp reduce.cpp scatter_add.cpp scatter_assign.cpp tiling.cpp
  walk.cpp)
