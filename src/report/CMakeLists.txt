forge_stat_layer(report
  SOURCES cells.cpp csv_report.cpp export_json.cpp json_report.cpp metric_grid.cpp
          json_writer.cpp text_report.cpp text_table.cpp trace_json.cpp trace_text.cpp
          gpu_output.cpp sched_output.cpp
  USES result)
