#pragma once

#include <string_view>
#include <vector>

#include "check/harness.hpp"
#include "kernel/kernel.hpp"
#include "result/check_findings.hpp"

namespace forge_stat::check {

class RuleContext;

// One thing that we rely on perf_event to do.
struct Rule {
  std::string_view id;  // Stable, since other people's CI keys on it.
  std::string_view statement;
  RuleVerdict (*run)(RuleContext&) = nullptr;
};

std::vector<Rule> all_rules();

// Tries a rule on the calling thread, which must have no events of its own. No descriptor, child or
// change of affinity is left behind.
RuleVerdict try_rule(const Rule& rule, kernel::Kernel& kernel, Harness& harness);

}  // namespace forge_stat::check
