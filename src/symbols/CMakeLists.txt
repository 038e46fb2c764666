forge_stat_layer(symbols
  SOURCES build_id.cpp code_file.cpp elf_reader.cpp jit_map.cpp kernel_symbols.cpp unwind.cpp
  USES base)
forge_stat_module(dwarf USED_BY symbols SOURCES module/dwarf.cpp module/frame_rules.cpp
                  HEADER elfutils/libdwfl.h LIBRARIES dw elf PACKAGE libdw-dev)
if(TARGET forge_stat_dwarf_module)
  # Its demanglers know C++ and both of Rust's schemes. It comes only as a static library.
  find_library(FORGE_STAT_IBERTY_LIBRARY iberty)
  forge_stat_find_headers(FORGE_STAT_IBERTY_INCLUDE libiberty/demangle.h libiberty-dev)
  target_include_directories(forge_stat_dwarf_module SYSTEM PRIVATE ${FORGE_STAT_IBERTY_INCLUDE})
  target_link_libraries(forge_stat_dwarf_module PRIVATE ${FORGE_STAT_IBERTY_LIBRARY})
  target_link_options(forge_stat_dwarf_module PRIVATE -Wl,--exclude-libs,ALL)
endif()
