# A project of its own: cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=INSTALL_PREFIX
cmake_minimum_required(VERSION 3.21)
project(forge_stat_examples LANGUAGES C CXX)

if(NOT TARGET forge_stat::forge_stat)
  find_package(forge_stat 0.2 REQUIRED)
endif()

foreach(example first_result regions per_thread other_targets metrics)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE forge_stat::forge_stat)
endforeach()

foreach(example counting solver)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE forge_stat::forge_stat_c)
endforeach()

find_package(Threads REQUIRED)
target_link_libraries(per_thread PRIVATE Threads::Threads)

find_package(benchmark QUIET)
if(benchmark_FOUND)
  add_executable(google_benchmark google_benchmark.cpp)
  target_link_libraries(google_benchmark PRIVATE forge_stat::forge_stat benchmark::benchmark)
else()
  message(STATUS "Google Benchmark was not found, so its example is left out")
endif()
