find_package(nlohmann_json REQUIRED)

forge_stat_test(report LABEL unit SOURCES report_test.cpp USES report analysis)
target_link_libraries(report_test PRIVATE nlohmann_json::nlohmann_json)
