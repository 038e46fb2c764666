forge_stat_test(contract LABEL kernel SOURCES real_kernel_test.cpp USES check)
forge_stat_test(fake_contract LABEL unit SOURCES fake_kernel_test.cpp USES check fake_kernel)
