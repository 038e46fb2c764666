#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "check/harness.hpp"
#include "kernel/kernel.hpp"

namespace forge_stat::impl::check {

enum class Outcome : std::uint8_t {
  pass,
  fail,
  skip,     // It could not be tried here, and `seen` says why.
  differs,  // Not what was expected, but correct kernels differ in this.
};

std::string_view to_string(Outcome outcome);

struct Verdict {
  Outcome outcome = Outcome::fail;
  std::string expected;
  std::string seen;
};

// One thing that we rely on perf_event to do.
struct Rule {
  std::string_view id;  // Stable, since other people's CI keys on it.
  std::string_view statement;
  Verdict (*run)(Kernel&, Harness&) = nullptr;
  bool needs_pmu = false;
};

std::vector<Rule> all_rules();

// Tries a rule on the calling thread, which must have no events of its own. No descriptor, child or
// change of affinity is left behind.
Verdict try_rule(const Rule& rule, Kernel& kernel, Harness& harness);

}  // namespace forge_stat::impl::check
