forge_stat_layer(result SOURCES diagnostic.cpp scope.cpp table.cpp USES base)
