forge_stat_layer(kernel
  SOURCES cgroup.cpp command_streams.cpp
          cpu_clock.cpp exec_watch.cpp executable.cpp linux_kernel.cpp mounts.cpp
          process_state.cpp procfs.cpp program_layout.cpp reaper.cpp standard_input.cpp
          task_watch.cpp topology.cpp tree_usage.cpp workload.cpp
  USES base)
target_compile_definitions(forge_stat_kernel PRIVATE FORGE_STAT_ASAN=$<BOOL:${FORGE_STAT_SANITIZE}>)
