forge_stat_layer(saved
  SOURCES formulas.cpp job.cpp merge.cpp perf_line.cpp perf_record.cpp perf_text.cpp rank_pool.cpp
          read.cpp restore.cpp
  USES metrics report trace)
