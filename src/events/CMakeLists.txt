forge_stat_layer(events
  SOURCES breakpoint.cpp catalog.cpp core_quirks.cpp defaults.cpp finder.cpp generic.cpp modifiers.cpp pfm.cpp
          pmu.cpp pmu_events.cpp probe_points.cpp resolver.cpp suggestions.cpp syntax.cpp table_catalog.cpp
          table_events.cpp terms.cpp text_error.cpp tracefs.cpp
  USES kernel result tables)
target_include_directories(forge_stat_events SYSTEM PRIVATE ${FORGE_STAT_PFM_INCLUDE})
target_link_libraries(forge_stat_events PRIVATE ${CMAKE_DL_LIBS})
