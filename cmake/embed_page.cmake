# forge_stat_embed_page(TARGET FUNCTION FOLDER modules...) adds FOLDER's page.html, style.css and
# modules to TARGET, as a function that report/page/page.hpp declares. The modules become one, after
# the shared ones, so each comes after those that it imports, and top-level names are unique.
function(forge_stat_embed_page target function folder)
  set(script ${ARGN})
  set(html page.html)
  set(style style.css)

  set(code "#include \"report/page/page.hpp\"\n\nusing namespace std::literals;\n\n")
  string(APPEND code "forge_stat::report::PageSource forge_stat::report::${function}() {\n  return {")
  foreach(part html style script)
    set(text "")
    foreach(name IN LISTS ${part})
      set(path ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/${name})
      set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
      file(READ ${path} content)
      string(REGEX REPLACE "import {[^}]*} from '[^']*';\n" "" content "${content}")
      string(APPEND text "${content}")
    endforeach()
    string(APPEND code "R\"page(${text})page\"sv,\n")
  endforeach()
  string(APPEND code "};\n}\n")

  # The copy keeps its date when nothing changed.
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  file(WRITE ${source}.new "${code}")
  file(COPY_FILE ${source}.new ${source} ONLY_IF_DIFFERENT)
  target_sources(${target} PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
    SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS -Wno-overlength-strings)
endfunction()
