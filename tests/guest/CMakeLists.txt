forge_stat_test(guest LABEL guest SOURCES guest_test.cpp kprobe_test.cpp library_test.cpp regions_test.cpp
                USES api)
add_dependencies(guest_test marked)
target_link_libraries(guest_test PRIVATE forge_stat::forge_stat_c)
set_target_properties(guest_test PROPERTIES BUILD_RPATH_USE_ORIGIN ON)
# Unoptimised code has instructions of its own around each region.
set_source_files_properties(library_test.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
