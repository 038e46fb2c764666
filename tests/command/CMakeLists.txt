# These tests time the real kernel's accounting, which means nothing under emulation.
if(CMAKE_CROSSCOMPILING)
  return()
endif()
find_package(nlohmann_json REQUIRED)

forge_stat_test(command LABEL kernel
  SOURCES compare_test.cpp counting_test.cpp matrix_test.cpp targets_test.cpp wrapper_test.cpp)
target_link_libraries(command_test PRIVATE nlohmann_json::nlohmann_json)
add_dependencies(command_test forge-stat forge_stat_workload)

if(FORGE_STAT_SANITIZE)
  # The sanitizers need descriptors of their own, and their memory shows in a forked child's peak.
  # They also make reading /proc so slow that we do it too seldom to see a target's last moments.
  set(left_out Attaching.*DescriptorLimit* Counting.GivesThePeakMemoryOfTheLargestProcess
               Attaching.EndsWhenTheTargetDoes)
  list(JOIN left_out : left_out)
  set_tests_properties(command PROPERTIES ENVIRONMENT GTEST_FILTER=-${left_out})
endif()
