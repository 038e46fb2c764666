forge_stat_layer(kernel
  SOURCES cgroup.cpp exec_watch.cpp linux_kernel.cpp process_state.cpp procfs.cpp program.cpp
          topology.cpp workload.cpp
  USES base)
