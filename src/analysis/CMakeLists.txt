forge_stat_layer(analysis
  SOURCES derived.cpp formula.cpp metric_catalog.cpp metrics.cpp repeats.cpp
          distribution.cpp field_counter.cpp field_reader.cpp span_pairer.cpp summariser.cpp
          gpu_analyser.cpp gpu_model.cpp sched_analyser.cpp sched_findings.cpp sched_model.cpp
          sched_drawing.cpp sched_feed.cpp timeline_feed.cpp
  USES result trace)
