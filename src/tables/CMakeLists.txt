forge_stat_layer(tables
  SOURCES cpu_id.cpp entries.cpp installer.cpp json_objects.cpp mapfile.cpp pattern.cpp place.cpp
          staged_folder.cpp table.cpp table_file.cpp tables.cpp
  USES base)
target_include_directories(forge_stat_tables SYSTEM PRIVATE ${FORGE_STAT_JSON_INCLUDE})
set_source_files_properties(json_objects.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
file(RELATIVE_PATH tables_from_bin
     ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/forge-stat/tables)
# Not for the whole target, whose precompiled header the later layers share.
set_property(SOURCE tables.cpp PROPERTY COMPILE_DEFINITIONS
  FORGE_STAT_TABLES_FROM_BIN="${tables_from_bin}"
  FORGE_STAT_INSTALLED_TABLES="${CMAKE_INSTALL_FULL_DATADIR}/forge-stat/tables")
