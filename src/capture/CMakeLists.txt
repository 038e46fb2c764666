forge_stat_layer(capture
  SOURCES capped_file.cpp capture.cpp perf_features.cpp recorder.cpp ring.cpp sampler_set.cpp
          sampling_plan.cpp
  USES attach trace)
target_compile_definitions(forge_stat_capture PRIVATE FORGE_STAT_VERSION="${PROJECT_VERSION}")
