forge_stat_test(guest LABEL guest SOURCES guest_test.cpp kprobe_test.cpp library_test.cpp USES api)
# Unoptimised code has instructions of its own around each region.
set_source_files_properties(library_test.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
