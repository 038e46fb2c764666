forge_stat_layer(capture
  SOURCES capped_file.cpp capture.cpp existing_maps.cpp perf_features.cpp recorder.cpp ring.cpp
          sampler_set.cpp sampling_plan.cpp
  USES attach symbols trace)
target_compile_definitions(forge_stat_capture PRIVATE FORGE_STAT_VERSION="${PROJECT_VERSION}")
