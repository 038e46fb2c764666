#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace forge_stat::inline result {

// What `check` finds out.

// One thing that a machine is, or lets this user do.
struct MachineFact {
  std::string id;                 // Stable, like a rule's.
  std::optional<bool> available;  // Nothing for a fact that only describes.
  std::string detail;
  std::string remedy;                 // For what is not available.
  std::optional<std::int64_t> value;  // The number in `detail`, for scripts.
};

enum class RuleOutcome : std::uint8_t {
  pass,
  fail,
  skip,     // It could not be tried here, and `seen` says why.
  differs,  // Not what was expected, but correct kernels differ in this.
};

constexpr std::string_view to_string(RuleOutcome outcome) {
  return std::array{"pass", "fail", "skip", "differs"}[static_cast<std::size_t>(outcome)];
}

struct RuleVerdict {
  RuleOutcome outcome = RuleOutcome::fail;
  std::string expected;
  std::string seen;
};

struct TriedRule {
  std::string_view id;
  std::string_view statement;
  RuleVerdict verdict;
};

struct CheckFindings {
  std::vector<MachineFact> facts;
  std::size_t planned = 0;  // How many rules will have been tried in the end.
  std::vector<TriedRule> tried;

  [[nodiscard]] std::size_t count(RuleOutcome outcome) const {
    return std::ranges::count_if(
        tried, [&](const TriedRule& rule) { return rule.verdict.outcome == outcome; });
  }
};

}  // namespace forge_stat::inline result
