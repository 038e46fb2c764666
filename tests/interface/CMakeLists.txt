# The released interface, seen from outside: nothing here may be built from src/.
add_executable(interface_api api.cpp)
target_link_libraries(interface_api PRIVATE forge_stat::forge_stat)

if(CMAKE_CROSSCOMPILING)
  return()
endif()

# ranks_test.py compiles it itself. This target tells the linters how.
find_path(FORGE_STAT_MPI_INCLUDE mpi.h PATH_SUFFIXES mpi)
if(FORGE_STAT_MPI_INCLUDE)
  add_library(mpi_solver OBJECT EXCLUDE_FROM_ALL mpi_solver.c)
  target_include_directories(mpi_solver SYSTEM PRIVATE ${FORGE_STAT_MPI_INCLUDE})
  target_link_libraries(mpi_solver PRIVATE forge_stat::forge_stat_c)
endif()

set(programs api)
find_package(benchmark QUIET)
if(benchmark_FOUND)
  add_executable(interface_benchmark_api benchmark_api.cpp)
  target_link_libraries(interface_benchmark_api PRIVATE forge_stat::forge_stat benchmark::benchmark)
  list(APPEND programs benchmark_api)
endif()

if(NOT TARGET kernel_tests)
  add_custom_target(kernel_tests)
endif()
foreach(name IN LISTS programs)
  add_dependencies(kernel_tests interface_${name})
  add_test(NAME interface.${name} COMMAND interface_${name})
  set_tests_properties(interface.${name} PROPERTIES LABELS kernel TIMEOUT 120)
endforeach()

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
foreach(name flags grammar formats export diagnostics status probe_points ranks regions report
             series suites)
  add_test(NAME interface.${name}
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py
                   ${PROJECT_BINARY_DIR})
  set_tests_properties(interface.${name} PROPERTIES LABELS kernel TIMEOUT 300)
endforeach()
if(FORGE_STAT_SANITIZE)
  set_tests_properties(interface.regions PROPERTIES ENVIRONMENT FORGE_STAT_SANITIZED=1)
endif()
