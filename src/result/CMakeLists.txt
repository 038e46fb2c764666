forge_stat_layer(result SOURCES diagnostic.cpp scope.cpp table.cpp task_rows.cpp USES base)
