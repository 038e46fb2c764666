if(CMAKE_CROSSCOMPILING)
  return()
endif()
find_package(nlohmann_json REQUIRED)

forge_stat_test(summary LABEL unit SOURCES summary_test.cpp USES analysis report)
target_link_libraries(summary_test PRIVATE nlohmann_json::nlohmann_json)
