# The scripts compile these. This target is never built: it gives clang-tidy their commands.
add_library(package_sources OBJECT EXCLUDE_FROM_ALL adapter.cpp plugin.cpp)
target_link_libraries(package_sources PRIVATE forge_stat::forge_stat)
add_library(package_c_sources OBJECT EXCLUDE_FROM_ALL c_interface.c)
target_link_libraries(package_c_sources PRIVATE forge_stat::forge_stat_c)

# A user's program is built here with plain flags, so it could not link a sanitized library.
if(CMAKE_CROSSCOMPILING OR FORGE_STAT_SANITIZE)
  return()
endif()

foreach(name c_interface examples linking subdirectory sources)
  add_test(NAME package.${name}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.sh ${PROJECT_BINARY_DIR})
  set_tests_properties(package.${name} PROPERTIES LABELS kernel TIMEOUT 600 SKIP_RETURN_CODE 77
    ENVIRONMENT "CC=${CMAKE_C_COMPILER};CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR}")
endforeach()
