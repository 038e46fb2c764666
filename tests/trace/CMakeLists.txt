forge_stat_test(perf_data LABEL unit SOURCES long_recording_test.cpp perf_data_test.cpp USES trace)
forge_stat_test(import LABEL unit
  SOURCES importer_test.cpp recorders_test.cpp sample_details_test.cpp USES trace)

# A cross build may have no modules.
if(NOT TARGET forge_stat_archive_module)
  return()
endif()

if(NOT CMAKE_CROSSCOMPILING)
  add_test(NAME trace.real_perf
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/real_perf_test.sh ${PROJECT_BINARY_DIR})
  set_tests_properties(trace.real_perf PROPERTIES LABELS kernel TIMEOUT 300 SKIP_RETURN_CODE 77)
endif()

forge_stat_test(ftrace LABEL unit SOURCES ftrace_test.cpp USES trace)

forge_stat_test(text LABEL unit SOURCES text_test.cpp USES trace)
target_include_directories(text_test SYSTEM PRIVATE ${FORGE_STAT_ARCHIVE_INCLUDE})
target_link_libraries(text_test PRIVATE ${FORGE_STAT_ARCHIVE_LIBRARY})

# Two modules that must not load: one of another version, and one whose library cannot be found.
forge_stat_test(module LABEL unit SOURCES module_test.cpp USES trace)
add_library(test_absent_library SHARED stale_module.cpp)
target_include_directories(test_absent_library PRIVATE ${PROJECT_SOURCE_DIR}/src)
foreach(name test_stale test_without_library)
  add_library(${name} MODULE stale_module.cpp)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  set_target_properties(${name} PROPERTIES PREFIX "" SKIP_BUILD_RPATH ON
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/forge-stat)
  add_dependencies(module_test ${name})
endforeach()
target_link_libraries(test_without_library PRIVATE -Wl,--no-as-needed test_absent_library)
