# The emulated machine runs these tests on other kernels.
if(CMAKE_CROSSCOMPILING)
  forge_stat_test(capture LABEL kernel SOURCES collector_test.cpp tasks_test.cpp waiting_test.cpp)
  return()
endif()
find_package(nlohmann_json REQUIRED)

forge_stat_test(capture LABEL kernel
  SOURCES capture_test.cpp collector_test.cpp memory_test.cpp syscall_test.cpp tasks_test.cpp
          waiting_test.cpp)
target_link_libraries(capture_test PRIVATE nlohmann_json::nlohmann_json)
add_dependencies(capture_test forge-stat forge_stat_workload)
# A sanitizer multiplies the memory.
if(FORGE_STAT_SANITIZE)
  set_tests_properties(capture PROPERTIES ENVIRONMENT GTEST_FILTER=-*Memory.*)
endif()
