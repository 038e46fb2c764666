# The files that use JSON are slow to compile, so they stand together and share a batch.
forge_stat_layer(report
  SOURCES json.cpp check/check_report.cpp compare/comparison_json.cpp saved/export_json.cpp
          saved/other_commands.cpp saved/read_saved.cpp
          timeline/html_timeline.cpp compare/comparison_cells.cpp
          compare/comparison_markdown.cpp compare/comparison_text.cpp counts/cells.cpp
          counts/csv_report.cpp counts/json_report.cpp counts/metric_grid.cpp counts/text_report.cpp
          counts/topdown_text.cpp text_table.cpp timeline/timeline_file.cpp timeline/trace_event.cpp
          timeline/trace_event_spool.cpp timeline/trace_event_tracks.cpp
  USES result)
target_include_directories(forge_stat_report SYSTEM
  PUBLIC ${FORGE_STAT_JSON_INCLUDE} PRIVATE ${FORGE_STAT_ZLIB_INCLUDE})
target_link_libraries(forge_stat_report PRIVATE ${FORGE_STAT_ZLIB})

include(${PROJECT_SOURCE_DIR}/cmake/embed_viewer.cmake)
forge_stat_embed_viewer(forge_stat_report)
