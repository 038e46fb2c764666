forge_stat_module(archive USED_BY trace SOURCES archive.cpp
                  HEADER archive.h LIBRARIES archive PACKAGE libarchive-dev)
