forge_stat_layer(cli
  SOURCES control_channel.cpp dispatch.cpp event_selection.cpp flags.cpp output.cpp run.cpp runner.cpp
          list_command.cpp stat_command.cpp stat_flags.cpp stat_options.cpp
          check_command.cpp check_report.cpp
          analyze_command.cpp progress_line.cpp trace_reports.cpp
          live_trace.cpp timeline_file.cpp trace_flags.cpp
          compare_command.cpp compare_options.cpp contest.cpp judge.cpp
  USES capture check compare count analysis report)
target_compile_definitions(forge_stat_cli PRIVATE FORGE_STAT_VERSION="${PROJECT_VERSION}")

add_executable(forge-stat main.cpp)
target_link_libraries(forge-stat PRIVATE forge_stat_cli)
if(NOT FORGE_STAT_SANITIZE)
  # Loading libstdc++ would take longer than everything else that a short run does.
  target_link_options(forge-stat PRIVATE -static-libstdc++ -static-libgcc
                      -Wl,--gc-sections,--as-needed,--exclude-libs,ALL,-z,now)
endif()
