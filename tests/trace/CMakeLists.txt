forge_stat_test(text LABEL unit SOURCES text_test.cpp USES trace)
forge_stat_test(perf_data LABEL unit SOURCES perf_data_test.cpp USES trace)
