forge_stat_layer(events
  SOURCES bad_text.cpp breakpoint.cpp catalog.cpp defaults.cpp  generic.cpp lookup.cpp
          modifiers.cpp pfm.cpp pmu.cpp pmu_events.cpp resolver.cpp suggestions.cpp syntax.cpp
          terms.cpp tracefs.cpp
  USES result)
target_include_directories(forge_stat_events SYSTEM PRIVATE ${FORGE_STAT_PFM_INCLUDE})
target_link_libraries(forge_stat_events PRIVATE ${CMAKE_DL_LIBS})
