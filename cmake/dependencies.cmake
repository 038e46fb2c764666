# Every shared library would add to the start-up time of each run, so most of these are headers only.
# libpfm4 is loaded when an event name needs it, and modules.cmake links the other heavy libraries.
function(forge_stat_find_headers variable header package)
  find_path(${variable} ${header} ${ARGN})
  if(NOT ${variable})
    message(FATAL_ERROR "${header} is missing: install ${package}, or run scripts/setup")
  endif()
endfunction()

forge_stat_find_headers(FORGE_STAT_FMT_INCLUDE fmt/core.h libfmt-dev)
forge_stat_find_headers(FORGE_STAT_PFM_INCLUDE perfmon/pfmlib.h libpfm4-dev)
forge_stat_find_headers(FORGE_STAT_JSON_INCLUDE nlohmann/json.hpp nlohmann-json3-dev)
if(FORGE_STAT_COMMAND)
  forge_stat_find_headers(FORGE_STAT_CLI11_INCLUDE CLI/CLI.hpp libcli11-dev CMAKE_FIND_ROOT_PATH_BOTH)
endif()
