forge_stat_layer(api SOURCES counters.cpp metric_values.cpp results.cpp USES metrics)
