forge_stat_layer(check
  SOURCES child_rules.cpp counting_rules.cpp hardware_rules.cpp linux_child.cpp linux_stage.cpp
          opening_rules.cpp survey.cpp trial.cpp
  USES api)
