include(${CMAKE_CURRENT_LIST_DIR}/precompiled.cmake)

# Compiling files in batches is over twice as fast. Editors that read the commands need them
# singly. FORGE_STAT_BATCHES overrides that choice.
function(forge_stat_batch target)
  if(FORGE_STAT_BATCHES OR NOT (DEFINED FORGE_STAT_BATCHES OR CMAKE_EXPORT_COMPILE_COMMANDS))
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 10)
  endif()
endfunction()

# These layers do work for each record of a trace, or each read of a counter. The others are
# optimised for size, which compiles a quarter faster and gives a run fewer pages to touch.
set(FORGE_STAT_HOT_LAYERS analysis api base c_api capture count kernel markers symbols trace)

# One layer of the source tree: forge_stat_layer(NAME SOURCES files... [USES layers...]).
function(forge_stat_layer name)
  cmake_parse_arguments(LAYER "" "" "SOURCES;USES" ${ARGN})
  add_library(forge_stat_${name} STATIC ${LAYER_SOURCES})
  target_include_directories(forge_stat_${name} PUBLIC
    ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  list(TRANSFORM LAYER_USES PREPEND forge_stat_)
  target_link_libraries(forge_stat_${name} PUBLIC ${LAYER_USES})
  if(name IN_LIST FORGE_STAT_HOT_LAYERS OR NOT CMAKE_BUILD_TYPE STREQUAL Release)
    forge_stat_precompile(forge_stat_${name} layer)
  else()
    target_compile_options(forge_stat_${name} PRIVATE -Os)
    forge_stat_precompile(forge_stat_${name} small_layer)
  endif()
  forge_stat_batch(forge_stat_${name})
endfunction()
