forge_stat_test(guest LABEL guest SOURCES guest_test.cpp)
