add_library(forge_stat_fake_kernel STATIC
  descriptors.cpp event.cpp machine.cpp open.cpp schedule.cpp tasks.cpp)
target_include_directories(forge_stat_fake_kernel PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(forge_stat_fake_kernel PUBLIC forge_stat_kernel GTest::gtest)
forge_stat_batch(forge_stat_fake_kernel)
