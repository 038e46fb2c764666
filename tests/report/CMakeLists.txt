forge_stat_test(report LABEL unit SOURCES report_test.cpp saved_result_test.cpp USES report session)

# The browser's tests compile it themselves. This target tells the linters how.
add_library(flame_graph_faults OBJECT EXCLUDE_FROM_ALL flamegraph/faults.c)
target_compile_definitions(flame_graph_faults PRIVATE _GNU_SOURCE GROWING=1 ONLY_HERE=only_here)
