cmake_minimum_required(VERSION 3.21)
project(forge_stat VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Linux performance counters that never give a false number")

include(GNUInstallDirs)
include(cmake/options.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

add_subdirectory(src)
include(cmake/install.cmake)

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests" ON)
  if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(tests)
  endif()
  if(FORGE_STAT_BENCHMARKS)
    add_subdirectory(bench)
  endif()
endif()
