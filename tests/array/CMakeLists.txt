target_sources(plait_tests PRIVATE rearrange_test.cpp)
target_sources(plait_tests PRIVATE
  arguments_test.cpp cases_test.cpp creation_test.cpp elementwise_test.cpp formulas_test.cpp
  host_array.cpp indexing_test.cpp interface_test.cpp mirrored.cpp network_sort_test.cpp
  random_programs_test.cpp reduction_test.cpp reference.cpp resources_test.cpp scan_test.cpp
  scatter_accuracy_test.cpp scatter_test.cpp segments_test.cpp selection_test.cpp sort_test.cpp
  sorted_scatter_test.cpp statistics_test.cpp subscript_test.cpp view_test.cpp)
target_sources(plait_tests PRIVATE complex_test.cpp large_test.cpp)
target_sources(plait_tests PRIVATE products_test.cpp)
target_sources(plait_tests PRIVATE generator_test.cpp threads_test.cpp)
target_sources(plait_tests PRIVATE fft_test.cpp)
target_sources(plait_tests PRIVATE matrices_test.cpp)
