forge_stat_layer(trace SOURCES record.cpp USES result)
