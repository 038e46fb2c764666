forge_stat_layer(report
  SOURCES cells.cpp csv_report.cpp export_json.cpp json_report.cpp metric_grid.cpp
          text_report.cpp
  USES result)
