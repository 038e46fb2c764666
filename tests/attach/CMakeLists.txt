forge_stat_test(attach LABEL unit SOURCES attach_test.cpp USES attach fake_kernel test_machines)
