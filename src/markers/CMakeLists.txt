forge_stat_layer(markers
  SOURCES calibration.cpp marker_probe.cpp markers.cpp shared_memory.cpp thread_counters.cpp
          thread_recorder.cpp
  USES kernel)
# It must call the markers as a program does, so the compiler may not see their definitions.
set_source_files_properties(marker_probe.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
