forge_stat_layer(analysis SOURCES derived.cpp repeats.cpp USES result)
