forge_stat_test(report LABEL unit SOURCES report_test.cpp saved_result_test.cpp USES report session)
