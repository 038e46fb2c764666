forge_stat_test(guest LABEL guest SOURCES guest_test.cpp library_test.cpp USES api)
