forge_stat_layer(probe_points
  SOURCES marker_arguments.cpp placer.cpp program_file.cpp reentry.cpp registry.cpp
  USES events)
forge_stat_module(elf USED_BY probe_points SOURCES module/elf.cpp
                  HEADER gelf.h LIBRARIES elf PACKAGE libelf-dev)
# They end the reading of a damaged file, and none leaves the module.
set_source_files_properties(module/elf.cpp PROPERTIES COMPILE_OPTIONS -fexceptions)
