forge_stat_layer(metrics
  SOURCES binding.cpp core_types.cpp derived_columns.cpp expression.cpp formula.cpp linker.cpp
          machine_facts.cpp metric_catalog.cpp metrics.cpp plausibility.cpp recipe.cpp
          shared_events.cpp
          topdown.cpp topdown_formulas.cpp vendor_metrics.cpp
  USES count)
