forge_stat_test(analysis LABEL unit
  SOURCES analyser_set_test.cpp gpu_test.cpp sched_test.cpp summary_test.cpp timeline_test.cpp
  USES analysis)
forge_stat_test(ftrace_reports LABEL unit SOURCES ftrace_test.cpp USES analysis)
