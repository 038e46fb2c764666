# A user's project that holds forge-stat's sources, and has tests and shared libraries of its own.
cmake_minimum_required(VERSION 3.21)
project(parent LANGUAGES CXX)
include(CTest)
set(BUILD_SHARED_LIBS ON)

add_subdirectory(${SOURCES} forge-stat)

add_executable(regions ${SOURCES}/examples/regions.cpp)
target_link_libraries(regions PRIVATE forge_stat::forge_stat)
