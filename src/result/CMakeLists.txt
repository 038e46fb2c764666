forge_stat_layer(result
  SOURCES diagnostic.cpp region_rows.cpp scope.cpp table.cpp task_rows.cpp topdown_tree.cpp
  USES base)
