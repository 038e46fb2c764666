forge_stat_layer(metrics
  SOURCES binding.cpp derived_columns.cpp formula.cpp metric_catalog.cpp metrics.cpp
  USES events result)
