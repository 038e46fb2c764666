forge_stat_layer(api SOURCES counters.cpp results.cpp USES count)
