forge_stat_layer(compare
  SOURCES baseline.cpp compare.cpp functions.cpp gate.cpp gate_evaluator.cpp limit.cpp names.cpp
          rounds.cpp series.cpp statistics.cpp suite.cpp sweep.cpp
  USES events saved)
forge_stat_module(statistics USED_BY compare SOURCES module/statistics.cpp
                  HEADER boost/math/distributions/students_t.hpp PACKAGE libboost-math-dev)
