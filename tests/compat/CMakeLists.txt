if(CMAKE_CROSSCOMPILING)
  return()
endif()

foreach(name shim list completion perf_flags perf_suite)
  add_test(NAME compat.${name}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.sh ${PROJECT_BINARY_DIR})
  set_tests_properties(compat.${name} PROPERTIES LABELS kernel TIMEOUT 300 SKIP_RETURN_CODE 77)
endforeach()
