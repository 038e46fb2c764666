# Precompiled headers, which save about a second a file. They are opt-in because clang-tidy and
# clangd cannot read GCC's.

set(FORGE_STAT_STANDARD_HEADERS <algorithm> <array> <functional> <map> <memory> <optional> <span>
    <stdexcept> <string> <string_view> <unordered_map> <variant> <vector>)

# forge_stat_precompile(TARGET KIND headers...). The first target of a kind compiles the headers
# and the others reuse them, so all of that kind must have the same compiler options.
function(forge_stat_precompile target kind)
  if(NOT FORGE_STAT_PCH)
    return()
  endif()
  get_property(owner GLOBAL PROPERTY forge_stat_${kind}_headers)
  if(owner)
    target_precompile_headers(${target} REUSE_FROM ${owner})
  else()
    target_precompile_headers(${target} PRIVATE ${FORGE_STAT_STANDARD_HEADERS} ${ARGN})
    set_property(GLOBAL PROPERTY forge_stat_${kind}_headers ${target})
  endif()
endfunction()
