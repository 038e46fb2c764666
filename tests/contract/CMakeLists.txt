forge_stat_test(contract LABEL kernel SOURCES real_kernel_test.cpp USES check)
forge_stat_test(fake_contract LABEL unit SOURCES fake_kernel_test.cpp USES check fake_kernel)
add_dependencies(contract_test forge-stat)

# The emulated machine has no JSON parser.
if(NOT CMAKE_CROSSCOMPILING)
  find_package(nlohmann_json REQUIRED)
  forge_stat_test(check LABEL unit SOURCES check_command_test.cpp USES cli fake_kernel test_machines)
  foreach(test check_test contract_test)
    target_link_libraries(${test} PRIVATE nlohmann_json::nlohmann_json)
    target_compile_definitions(${test} PRIVATE FORGE_STAT_HAS_NLOHMANN)
  endforeach()
endif()
