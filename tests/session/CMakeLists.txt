forge_stat_test(session LABEL kernel SOURCES session_test.cpp task_ledger_test.cpp total_check_test.cpp
                USES session)
