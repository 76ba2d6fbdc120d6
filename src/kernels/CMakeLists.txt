target_sources(plait PRIVATE
  box.cpp box_map.cpp box_orders.cpp box_reduce.cpp box_scan.cpp box_shape.cpp box_slots.cpp
  clear.cpp digit_ranks.cpp digit_starts.cpp evaluator.cpp evaluator_memory.cpp fourier.cpp
  frame.cpp gpu_executor.cpp kernel_cache.cpp kernel_writer.cpp key_pyramid.cpp lanes.cpp
  line_schedule.cpp lines.cpp look_back.cpp map.cpp matmul.cpp matmul_panel.cpp partials.cpp
  quotients.cpp radix_copy.cpp radix_layout.cpp radix_pass.cpp radix_select.cpp radix_sort.cpp
  recipe.cpp reduce.cpp reflect.cpp routines.cpp scan.cpp scan_map.cpp scan_runs.cpp scan_tiles.cpp
  scatter_assign.cpp scatter_cache.cpp scatter_combine.cpp scratch_sort.cpp segment_fold.cpp
  segment_reduce.cpp segment_tiles.cpp select.cpp serial_scan.cpp short_sort.cpp sort.cpp
  sort_entries.cpp team_scan.cpp tile_room.cpp tile_sort.cpp tiling.cpp top_k.cpp walk.cpp)
