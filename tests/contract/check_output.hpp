#pragma once

// Strict readers of what `forge-stat check` prints. Each gives the outcome of every rule, in order.

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "base/format.hpp"
#include "base/text.hpp"
#include "check/rules.hpp"

#ifdef FORGE_STAT_HAS_NLOHMANN
#include <nlohmann/json.hpp>
#endif

namespace forge_stat::check {

using Outcomes = std::vector<std::pair<std::string, std::string>>;

inline std::vector<std::string> ids_with(const Outcomes& outcomes, std::string_view wanted = "") {
  std::vector<std::string> ids;
  for (const auto& [id, outcome] : outcomes) {
    if (wanted.empty() || outcome == wanted) ids.push_back(id);
  }
  return ids;
}

inline std::vector<std::string> every_rule_id() {
  std::vector<std::string> ids;
  for (const Rule& rule : all_rules()) ids.emplace_back(rule.id);
  return ids;
}

inline bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// To TAP, a rule that differs has passed.
inline Outcomes read_tap(std::string_view text) {
  EXPECT_TRUE(take_prefix(text, "TAP version 13\n1..") && text.ends_with('\n')) << text;
  const auto lines = split(trim(text), '\n');
  Outcomes outcomes;
  for (std::string_view line : std::span(lines).subspan(1)) {
    if (line.starts_with("# ")) continue;
    std::string outcome = take_prefix(line, "not ") ? "fail" : "pass";
    EXPECT_TRUE(take_prefix(line, fmt::format("ok {} ", outcomes.size() + 1))) << line;
    const std::string id(line.substr(0, line.find(' ')));
    line.remove_prefix(id.size());
    if (!line.empty()) {
      EXPECT_TRUE(outcome == "pass" && take_prefix(line, " # SKIP ") && !line.empty()) << line;
      outcome = "skip";
    }
    outcomes.emplace_back(id, outcome);
  }
  EXPECT_EQ(parse_unsigned(lines.front()), outcomes.size()) << "the plan";
  return outcomes;
}

inline Outcomes read_text(std::string_view text) {
  Outcomes outcomes;
  for (const std::string_view line : split(text, '\n')) {
    const auto parts = words(line);
    if (parts.size() < 2 || line.find_first_not_of(' ') != 2 || !parts[1].ends_with(':')) continue;
    outcomes.emplace_back(parts[1].substr(0, parts[1].size() - 1), lower(parts[0]));
  }
  return outcomes;
}

#ifdef FORGE_STAT_HAS_NLOHMANN
inline Outcomes read_json(std::string_view text) {
  const auto document = nlohmann::json::parse(text);
  Outcomes outcomes;
  for (const auto& rule : document.at("rules")) {
    outcomes.emplace_back(rule.at("id"), rule.at("outcome"));
    EXPECT_NE(rule.at(rule.at("outcome") == "skip" ? "reason" : "seen"), "") << rule;
  }
  for (const char* outcome : {"pass", "differs", "skip", "fail"}) {
    EXPECT_EQ(document.at("summary").at(outcome), ids_with(outcomes, outcome).size());
  }
  for (const auto& fact : document.at("machine")) {
    EXPECT_EQ(fact.contains("remedy"), !fact.value("available", true)) << fact;
  }
  return outcomes;
}
#endif

}  // namespace forge_stat::check
