forge_stat_test(fake_library LABEL unit SOURCES fake_library_test.cpp
  USES api fake_kernel test_machines)
forge_stat_test(library LABEL kernel SOURCES library_test.cpp USES api)

find_package(benchmark QUIET)
if(benchmark_FOUND AND NOT CMAKE_CROSSCOMPILING)
  forge_stat_test(benchmark LABEL kernel SOURCES benchmark_test.cpp USES api)
  target_link_libraries(benchmark_test PRIVATE benchmark::benchmark)
  if(FORGE_STAT_SANITIZE)
    # A sanitizer makes system calls of its own.
    set_tests_properties(benchmark PROPERTIES DISABLED ON)
  endif()
endif()
