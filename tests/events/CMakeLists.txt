add_library(forge_stat_test_machines STATIC machines.cpp)
target_link_libraries(forge_stat_test_machines PUBLIC forge_stat_test_support)

forge_stat_test(events LABEL unit SOURCES resolver_test.cpp syntax_test.cpp table_events_test.cpp
                USES events test_machines)
