if(CMAKE_CROSSCOMPILING)
  return()
endif()
include(${PROJECT_SOURCE_DIR}/cmake/libperf.cmake)

if(NOT TARGET forge_stat_libperf)
  # This puts the gap in CTest's list of the tests that did not run. With CI=true it fails.
  add_test(NAME oracle_needs_libperf COMMAND sh -c
           [[echo "FORGE_STAT_LIBPERF is not set." && test "$CI" != true && exit 77]])
  set_tests_properties(oracle_needs_libperf PROPERTIES SKIP_RETURN_CODE 77)
  return()
endif()

forge_stat_test(oracle LABEL kernel SOURCES libperf_test.cpp ../workload/actions.cpp USES api libperf)
add_dependencies(oracle_test forge-stat forge_stat_workload)
