forge_stat_layer(check
  SOURCES child_rules.cpp counting_rules.cpp hardware_rules.cpp linux_child.cpp linux_harness.cpp
          opening_rules.cpp rule_support.cpp survey.cpp vendor_rules.cpp
  USES api)
