forge_stat_layer(report
  SOURCES cells.cpp csv_report.cpp export_json.cpp json_report.cpp metric_grid.cpp
          json_writer.cpp text_report.cpp text_table.cpp trace_json.cpp trace_text.cpp
          comparison_cells.cpp comparison_json.cpp comparison_markdown.cpp comparison_text.cpp
          gpu_output.cpp html_timeline.cpp sched_output.cpp
          trace_event.cpp trace_event_spool.cpp trace_event_tracks.cpp
  USES result)

include(${PROJECT_SOURCE_DIR}/cmake/embed_viewer.cmake)
forge_stat_embed_viewer(forge_stat_report)
