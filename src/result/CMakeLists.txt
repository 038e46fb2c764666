forge_stat_layer(result SOURCES diagnostic.cpp result.cpp table.cpp USES base)
