target_sources(plait PRIVATE
  admit.cpp costs.cpp draft.cpp evaluate.cpp finish.cpp fuser.cpp fuser_values.cpp indexing.cpp
  loops.cpp partition.cpp plan.cpp snapshot.cpp step.cpp step_text.cpp write.cpp)
