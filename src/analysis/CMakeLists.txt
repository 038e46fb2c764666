forge_stat_layer(analysis SOURCES derived.cpp formula.cpp metric_catalog.cpp metrics.cpp repeats.cpp USES result)
