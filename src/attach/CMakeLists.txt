forge_stat_layer(attach
  SOURCES attach.cpp descriptor_limit.cpp failure_explainer.cpp probe.cpp target.cpp
  USES events)
