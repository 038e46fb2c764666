forge_stat_layer(c_api SOURCES c_api.cpp empty_region.cpp USES api markers)
# It must call the library as a program does, so the compiler may not see the definitions.
set_source_files_properties(empty_region.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_property(SOURCE c_api.cpp PROPERTY COMPILE_DEFINITIONS FORGE_STAT_VERSION="${PROJECT_VERSION}")

add_library(forge_stat_c SHARED $<TARGET_OBJECTS:forge_stat_c_api> $<TARGET_OBJECTS:forge_stat_markers>)
add_library(forge_stat::forge_stat_c ALIAS forge_stat_c)
# The first number changes only if a program that was linked before would break.
set_target_properties(forge_stat_c PROPERTIES SOVERSION 1 VERSION 1.0.0 LINKER_LANGUAGE CXX
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(forge_stat_c PRIVATE forge_stat_api)
target_include_directories(forge_stat_c INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
# Threads that have marked a region call into the library as they exit, so it is never unloaded.
target_link_options(forge_stat_c PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                    -Wl,--gc-sections,--as-needed,-z,now,-z,nodelete)
if(NOT FORGE_STAT_SANITIZE)
  # A C program should not have to load libstdc++ for markers that do nothing.
  target_link_options(forge_stat_c PRIVATE -static-libstdc++ -static-libgcc -Wl,-z,defs)
endif()
if(NOT (PROJECT_IS_TOP_LEVEL OR FORGE_STAT_INSTALL))
  set_target_properties(forge_stat_c forge_stat_c_api forge_stat_markers PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
