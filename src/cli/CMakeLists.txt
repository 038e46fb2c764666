forge_stat_layer(cli
  SOURCES analyze_command.cpp check_command.cpp command_line.cpp compare_command.cpp
          compare_options.cpp compare_templates.cpp dispatch.cpp exports.cpp import_tables.cpp
          interval_exports.cpp list_command.cpp prefixes.cpp progress_line.cpp rank_files.cpp
          report_command.cpp saved_text.cpp stat_command.cpp stat_flags.cpp stat_options.cpp
          stat_output.cpp terminal.cpp
  USES check probe_points session)
target_include_directories(forge_stat_cli SYSTEM PRIVATE ${FORGE_STAT_CLI11_INCLUDE})
set_source_files_properties(command_line.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(forge_stat_cli PRIVATE FORGE_STAT_VERSION="${PROJECT_VERSION}")

add_executable(forge-stat main.cpp)
target_link_libraries(forge-stat PRIVATE forge_stat_cli)
if(NOT FORGE_STAT_SANITIZE)
  include(${PROJECT_SOURCE_DIR}/cmake/start_up.cmake)
endif()

add_subdirectory(shim)
