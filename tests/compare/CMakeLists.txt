forge_stat_test(compare LABEL unit SOURCES documents_test.cpp functions_test.cpp statistics_test.cpp
                USES compare session)
