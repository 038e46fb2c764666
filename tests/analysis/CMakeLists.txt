if(CMAKE_CROSSCOMPILING)
  return()
endif()
find_package(nlohmann_json REQUIRED)

forge_stat_test(analysis LABEL unit SOURCES gpu_test.cpp sched_test.cpp summary_test.cpp
  timeline_test.cpp
  USES analysis report)
target_link_libraries(analysis_test PRIVATE nlohmann_json::nlohmann_json)
