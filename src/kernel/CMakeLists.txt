forge_stat_layer(kernel SOURCES linux_kernel.cpp USES base)
