forge_stat_test(analysis LABEL unit
  SOURCES analyser_set_test.cpp gpu_test.cpp sched_test.cpp summary_test.cpp syscalls_test.cpp
          timeline_test.cpp
  USES analysis)
forge_stat_test(ftrace_reports LABEL unit SOURCES ftrace_test.cpp USES analysis)

# A cross build may have no modules.
if(TARGET forge_stat_babeltrace_module)
  forge_stat_test(lttng LABEL unit SOURCES lttng_test.cpp USES analysis)
endif()
forge_stat_test(amdgpu LABEL unit SOURCES amdgpu_test.cpp USES analysis)
