# The files that use JSON are slow to compile, so they stand together and share a batch.
forge_stat_layer(report
  SOURCES json.cpp check/check_report.cpp compare/comparison_json.cpp saved/export_json.cpp
          saved/other_commands.cpp saved/read_saved.cpp series/intervals_section.cpp series/series.cpp
          page/page.cpp comparison_page/comparison_page.cpp flamegraph/flame_graph_page.cpp
          timeline/html_timeline.cpp compare/comparison_cells.cpp
          compare/comparison_markdown.cpp compare/comparison_text.cpp counts/cells.cpp
          counts/csv_report.cpp counts/json_report.cpp counts/metric_grid.cpp counts/text_report.cpp
          counts/count_columns.cpp counts/region_text.cpp counts/task_text.cpp counts/spread_text.cpp
          counts/topdown_text.cpp text_table.cpp timeline/timeline_file.cpp timeline/trace_event.cpp
          timeline/trace_event_spool.cpp timeline/trace_event_tracks.cpp
          flamegraph/flame_graph.cpp flamegraph/flame_graph_file.cpp flamegraph/folded_stacks.cpp
          flamegraph/pprof.cpp report_file.cpp
  USES result)
target_include_directories(forge_stat_report SYSTEM PUBLIC ${FORGE_STAT_JSON_INCLUDE})
forge_stat_module(gzip USED_BY report SOURCES module/gzip.cpp
                  HEADER zlib.h LIBRARIES z PACKAGE zlib1g-dev)

include(${PROJECT_SOURCE_DIR}/cmake/embed_page.cmake)
forge_stat_embed_page(forge_stat_report shared_page page numbers.js dom.js theme.js)
forge_stat_embed_page(forge_stat_report timeline_page timeline/viewer
  data.js format.js fills.js view.js painter.js row.js cpu_row.js marks.js wait_facts.js
  regions.js thread_row.js jobs.js job_facts.js gpu_row.js counter_row.js layout.js frame.js panes.js panel.js
  input.js matches.js search.js summary.js main.js)
forge_stat_embed_page(forge_stat_report flame_graph_page flamegraph/viewer
  data.js tree.js view.js facts.js painter.js search.js main.js)
forge_stat_embed_page(forge_stat_report comparison_page comparison_page/viewer
  data.js sweeps.js scale.js plot.js event.js main.js)
