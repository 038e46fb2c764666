include(${CMAKE_CURRENT_LIST_DIR}/precompiled.cmake)

# One layer of the source tree: forge_stat_layer(NAME SOURCES files... [USES layers...]).
function(forge_stat_layer name)
  cmake_parse_arguments(LAYER "" "" "SOURCES;USES" ${ARGN})
  add_library(forge_stat_${name} STATIC ${LAYER_SOURCES})
  target_include_directories(forge_stat_${name} PUBLIC
    ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  list(TRANSFORM LAYER_USES PREPEND forge_stat_)
  target_link_libraries(forge_stat_${name} PUBLIC ${LAYER_USES})
  forge_stat_precompile(forge_stat_${name} layer)
  # Compiling files in batches is over twice as fast. Editors that read the commands need them
  # singly. FORGE_STAT_BATCHES overrides that choice.
  if(FORGE_STAT_BATCHES OR NOT (DEFINED FORGE_STAT_BATCHES OR CMAKE_EXPORT_COMPILE_COMMANDS))
    set_target_properties(forge_stat_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 10)
  endif()
endfunction()
