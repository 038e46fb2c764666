add_executable(floor_launcher floor_launcher.c)

add_executable(interleave interleave.cpp)
target_link_libraries(interleave PRIVATE forge_stat_base)

add_executable(idle_threads idle_threads.c)
target_link_options(idle_threads PRIVATE -pthread)
