forge_stat_layer(compare
  SOURCES baseline.cpp compare.cpp gate.cpp rounds.cpp series.cpp statistics.cpp
  USES result)
target_include_directories(forge_stat_compare SYSTEM PRIVATE ${FORGE_STAT_JSON_INCLUDE})

# Linked in, Boost.Math would add libm, the iostreams and its own initialisers to the start-up of
# every run. So it is asked while building, which takes a program for the machine that builds.
set(table ${CMAKE_CURRENT_BINARY_DIR}/student_table.cpp)
if(CMAKE_CROSSCOMPILING)
  find_program(FORGE_STAT_HOST_CXX NAMES c++ g++ clang++ REQUIRED)
  set(generator ${CMAKE_CURRENT_BINARY_DIR}/make_student_table)
  add_custom_command(OUTPUT ${generator}
    COMMAND ${FORGE_STAT_HOST_CXX} -std=c++20 -I${PROJECT_SOURCE_DIR}/src
            -idirafter ${FORGE_STAT_BOOST_INCLUDE}
            ${CMAKE_CURRENT_SOURCE_DIR}/make_student_table.cpp -o ${generator}
    DEPENDS make_student_table.cpp student_table.hpp VERBATIM)
else()
  set(generator make_student_table)
  add_executable(${generator} make_student_table.cpp)
  target_include_directories(${generator} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(${generator} SYSTEM PRIVATE ${FORGE_STAT_BOOST_INCLUDE})
  target_compile_options(${generator} PRIVATE -O0 -fno-sanitize=all)
  set_target_properties(${generator} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endif()
add_custom_command(OUTPUT ${table} COMMAND ${generator} ${table} DEPENDS ${generator} VERBATIM)
target_sources(forge_stat_compare PRIVATE ${table})
set_source_files_properties(${table} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
