forge_stat_layer(result SOURCES result.cpp USES base)
