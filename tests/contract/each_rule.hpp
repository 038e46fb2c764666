#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "check/rule_support.hpp"

namespace forge_stat::check {

inline void PrintTo(const Rule& rule, std::ostream* out) { *out << rule.id; }

inline std::string test_name(const testing::TestParamInfo<Rule>& info) {
  std::string name(info.param.id);
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
}

inline bool is_vendor_rule(const Rule& rule) {
  return std::ranges::count(vendor_rules(), rule.id, &Rule::id) > 0;
}

inline bool needs_pmu(const Rule& rule) {
  return is_vendor_rule(rule) || std::ranges::count(hardware_rules(), rule.id, &Rule::id) > 0;
}

inline std::string describe(const RuleVerdict& verdict) {
  return std::string(to_string(verdict.outcome)) + ": expected " + verdict.expected + "; saw " +
         verdict.seen;
}

}  // namespace forge_stat::check
