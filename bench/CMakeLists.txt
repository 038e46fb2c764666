add_executable(floor_launcher floor_launcher.c)

add_executable(interleave interleave.cpp)
target_link_libraries(interleave PRIVATE forge_stat_base)

add_executable(idle_threads idle_threads.c)
target_link_options(idle_threads PRIVATE -pthread)

add_executable(read_cost read_cost.cpp)
target_include_directories(read_cost PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(read_cost PRIVATE forge_stat_api)

# Times mean nothing under emulation.
if(CMAKE_CROSSCOMPILING)
  return()
endif()
find_package(benchmark REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/libperf.cmake)

add_executable(overhead overhead.cpp)
target_include_directories(overhead PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(overhead PRIVATE forge_stat_api forge_stat_c benchmark::benchmark)
if(TARGET forge_stat_libperf)
  target_compile_definitions(overhead PRIVATE FORGE_STAT_HAVE_LIBPERF)
  target_link_libraries(overhead PRIVATE forge_stat_libperf)
endif()
