find_package(GTest REQUIRED)

# Test code is not worth optimising, and compiles twice as fast without.
add_compile_options(-O0 -g0)

# forge_stat_test(NAME LABEL label SOURCES files... USES layers...) makes the program NAME_test.
# Labels: "unit" also runs under the sanitizers, "kernel" needs the real perf_event_open, and
# "guest" runs only in the emulated machine.
function(forge_stat_test name)
  cmake_parse_arguments(TEST "" "LABEL" "SOURCES;USES" ${ARGN})
  add_executable(${name}_test ${TEST_SOURCES})
  list(TRANSFORM TEST_USES PREPEND forge_stat_)
  target_link_libraries(${name}_test PRIVATE ${TEST_USES} forge_stat_test_support
                        GTest::gmock GTest::gtest_main)
  target_compile_definitions(${name}_test PRIVATE FORGE_STAT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  forge_stat_precompile(${name}_test test <gtest/gtest.h>)
  forge_stat_batch(${name}_test)
  if(TEST_LABEL STREQUAL guest OR CMAKE_CROSSCOMPILING)
    # scripts/test runs these.
  elseif(FORGE_STAT_SANITIZE)
    # A sanitized program is slow to start, so it runs all its tests at once.
    add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
    set_tests_properties(${name} PROPERTIES LABELS ${TEST_LABEL} TIMEOUT 300)
  else()
    gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                         PROPERTIES LABELS ${TEST_LABEL} TIMEOUT 120)
  endif()
  if(NOT TARGET ${TEST_LABEL}_tests)
    add_custom_target(${TEST_LABEL}_tests)
  endif()
  add_dependencies(${TEST_LABEL}_tests ${name}_test)
endfunction()
include(GoogleTest)

foreach(folder support fake workload base tables events contract attach count metrics analysis compare
               trace profile
               report session library regions command capture oracle compat interface package guest fuzz)
  add_subdirectory(${folder})
endforeach()
