# Only headers are needed: every shared library would add to the start-up time of each run.
# fmt is compiled into src/base, and libpfm4 is loaded when an event name needs it.
function(forge_stat_find_headers variable header package)
  find_path(${variable} ${header})
  if(NOT ${variable})
    message(FATAL_ERROR "${header} is missing: install ${package}, or run scripts/setup")
  endif()
endfunction()

forge_stat_find_headers(FORGE_STAT_FMT_INCLUDE fmt/core.h libfmt-dev)
forge_stat_find_headers(FORGE_STAT_PFM_INCLUDE perfmon/pfmlib.h libpfm4-dev)
if(FORGE_STAT_COMMAND)
  forge_stat_find_headers(FORGE_STAT_ARCHIVE_INCLUDE archive.h libarchive-dev)
endif()
forge_stat_find_headers(FORGE_STAT_ZSTD_INCLUDE zstd.h libzstd-dev)
