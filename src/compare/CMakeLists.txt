forge_stat_layer(compare
  SOURCES baseline.cpp compare.cpp gate.cpp gate_evaluator.cpp rounds.cpp series.cpp statistics.cpp
          student.cpp
  USES events report)
target_include_directories(forge_stat_compare SYSTEM PRIVATE ${FORGE_STAT_BOOST_INCLUDE})
set_source_files_properties(student.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
