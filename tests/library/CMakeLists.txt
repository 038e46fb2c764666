forge_stat_test(fake_library LABEL unit SOURCES fake_library_test.cpp
  USES api fake_kernel test_machines)
forge_stat_test(library LABEL kernel SOURCES library_test.cpp USES api)
