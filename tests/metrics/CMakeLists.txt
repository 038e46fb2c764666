forge_stat_test(metrics LABEL unit SOURCES metrics_test.cpp USES cli test_machines)
