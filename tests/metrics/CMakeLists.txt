forge_stat_test(metrics LABEL unit SOURCES metrics_test.cpp topdown_test.cpp vendor_metrics_test.cpp
                USES cli fake_kernel test_machines)
