forge_stat_layer(count
  SOURCES blind_spots.cpp counter_set.cpp diagnosis.cpp explain.cpp fallback.cpp free_running.cpp
          meter.cpp opener.cpp passes.cpp places.cpp
          plan.cpp planner.cpp prober.cpp process_tree.cpp sheet.cpp tally.cpp target.cpp
          tool_clock.cpp trial.cpp usage_source.cpp
  USES events kernel result)
