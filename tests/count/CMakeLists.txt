forge_stat_test(count LABEL unit SOURCES groups_test.cpp passes_test.cpp real_pmus_test.cpp targets_test.cpp
                USES count fake_kernel test_machines)
