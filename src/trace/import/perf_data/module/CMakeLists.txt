forge_stat_module(zstd USED_BY trace SOURCES zstd.cpp
                  HEADER zstd.h LIBRARIES zstd PACKAGE libzstd-dev)
