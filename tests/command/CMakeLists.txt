# These tests time the real kernel's accounting, which means nothing under emulation.
if(CMAKE_CROSSCOMPILING)
  return()
endif()
find_package(nlohmann_json REQUIRED)

forge_stat_test(command LABEL kernel
  SOURCES compare_test.cpp counting_test.cpp false_numbers_test.cpp fault_test.cpp
          lost_results_test.cpp matrix_test.cpp modes.cpp tables_test.cpp targets_test.cpp
          wrapper_test.cpp)
target_link_libraries(command_test PRIVATE nlohmann_json::nlohmann_json)
add_library(fault_injector MODULE fault_injector.cpp)
target_link_libraries(fault_injector PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(fault_injector PROPERTIES CXX_VISIBILITY_PRESET default)
target_compile_definitions(command_test PRIVATE
                           FORGE_STAT_FAULT_INJECTOR="$<TARGET_FILE:fault_injector>")
add_dependencies(command_test fault_injector forge-stat forge_stat_workload)

if(FORGE_STAT_SANITIZE)
  # The sanitizers need descriptors of their own, and their memory shows in a forked child's peak.
  # They also make reading /proc so slow that we do it too seldom to see a target's last moments.
  # Nothing may be preloaded before them, and they reserve more memory than any limit allows.
  set(left_out Faults.* Results.RunningOutOfMemoryIsExplained Attaching.*DescriptorLimit* Counting.GivesThePeakMemoryOfTheLargestProcess
               Attaching.EndsWhenTheTargetDoes)
  list(JOIN left_out : left_out)
  set_tests_properties(command PROPERTIES ENVIRONMENT GTEST_FILTER=-${left_out})
endif()
