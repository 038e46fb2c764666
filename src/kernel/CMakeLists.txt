forge_stat_layer(kernel
  SOURCES cgroup.cpp exec_watch.cpp executable.cpp linux_kernel.cpp process_state.cpp procfs.cpp
          standard_input.cpp task_watch.cpp topology.cpp workload.cpp
  USES base)
target_compile_definitions(forge_stat_kernel PRIVATE FORGE_STAT_ASAN=$<BOOL:${FORGE_STAT_SANITIZE}>)
