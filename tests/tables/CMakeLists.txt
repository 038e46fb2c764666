forge_stat_test(tables LABEL unit SOURCES installer_test.cpp tables_test.cpp USES tables)
