# Adds the viewer's files to a target, as the functions that viewer_source.hpp declares.
function(forge_stat_embed_viewer target)
  # The modules become one, so each comes after those it imports, and top-level names are unique.
  set(script data.js format.js theme.js view.js painter.js row.js cpu_row.js marks.js
             wait_facts.js thread_row.js jobs.js job_facts.js gpu_row.js counter_row.js layout.js
             frame.js panes.js panel.js input.js matches.js search.js summary.js main.js)
  set(page page.html)
  set(style style.css)

  set(code "#include \"report/timeline/viewer_source.hpp\"\n")
  foreach(part page style script)
    set(text "")
    foreach(name IN LISTS ${part})
      set(path ${PROJECT_SOURCE_DIR}/src/report/timeline/viewer/${name})
      set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
      file(READ ${path} content)
      string(REGEX REPLACE "import {[^}]*} from '[^']*';\n" "" content "${content}")
      string(APPEND text "${content}")
    endforeach()
    string(APPEND code "\nstd::string_view forge_stat::report::viewer_${part}() {\n"
                       "  return R\"viewer(${text})viewer\";\n}\n")
  endforeach()

  # The copy keeps its date when nothing changed.
  set(source ${CMAKE_CURRENT_BINARY_DIR}/viewer_source.cpp)
  file(WRITE ${source}.new "${code}")
  file(COPY_FILE ${source}.new ${source} ONLY_IF_DIFFERENT)
  target_sources(${target} PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
    SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS -Wno-overlength-strings)
endfunction()
