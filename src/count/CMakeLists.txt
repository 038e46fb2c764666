forge_stat_layer(count
  SOURCES aggregates.cpp blind_spots.cpp counter_set.cpp explain.cpp group_probe.cpp leaders.cpp
          meter.cpp opener.cpp packing.cpp passes.cpp plan.cpp planner.cpp process_tree.cpp
          row_sum.cpp table_builder.cpp
          tool_clock.cpp usage_source.cpp user_space_reader.cpp
  USES attach)
