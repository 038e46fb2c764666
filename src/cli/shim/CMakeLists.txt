add_executable(forge_stat_shim perf.c)
set_target_properties(forge_stat_shim PROPERTIES OUTPUT_NAME perf
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/forge-stat)

file(RELATIVE_PATH installed_bin
     ${CMAKE_INSTALL_FULL_LIBEXECDIR}/forge-stat ${CMAKE_INSTALL_FULL_BINDIR})
target_compile_definitions(forge_stat_shim PRIVATE
  FORGE_STAT_VERSION="${PROJECT_VERSION}" FORGE_STAT_INSTALLED_BIN="${installed_bin}")
