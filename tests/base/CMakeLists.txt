forge_stat_test(base LABEL unit SOURCES base_test.cpp USES base)
