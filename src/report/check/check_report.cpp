#include "report/check/check_report.hpp"

#include <algorithm>

#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "report/json.hpp"

namespace forge_stat::impl::check {
namespace {

constexpr int kCheckSchema = 1;

std::string fact_lines(const Findings& findings, std::string_view margin) {
  std::string text;
  for (const Fact& fact : findings.facts) {
    std::string_view answer;
    if (fact.available) answer = *fact.available ? "yes" : "no";
    text += fmt::format("{}{:<19} {:<4}{}\n", margin, printable(fact.id), answer,
                        printable(fact.detail));
    if (!fact.remedy.empty()) {
      text += fmt::format("{}{:<24}remedy: {}\n", margin, "", printable(fact.remedy));
    }
  }
  return text;
}

std::string evidence_lines(const Verdict& verdict, std::string_view margin) {
  if (verdict.outcome == Outcome::skip) {
    return fmt::format("{}because:  {}\n", margin, printable(verdict.seen));
  }
  return fmt::format("{0}expected: {1}\n{0}seen:     {2}\n", margin, printable(verdict.expected),
                     printable(verdict.seen));
}

std::string summary_line(const Findings& findings) {
  std::vector<std::string> broken;
  for (const auto& [rule, verdict] : findings.tried) {
    if (verdict.outcome == Outcome::fail) broken.emplace_back(rule.id);
  }
  return fmt::format("{} {}: {} passed, {} differed, {} skipped, {} failed{}\n",
                     findings.tried.size(), findings.tried.size() == 1 ? "rule" : "rules",
                     findings.count(Outcome::pass), findings.count(Outcome::differs),
                     findings.count(Outcome::skip), broken.size(),
                     broken.empty() ? "" : " (" + join(broken, ", ") + ")");
}

std::string text_opening(const Findings& findings) {
  return fmt::format("This machine:\n{}\nRules:\n", fact_lines(findings, "  "));
}

std::string text_rule(const Findings& findings) {
  const auto& [rule, verdict] = findings.tried.back();
  const std::string_view word =
      verdict.outcome == Outcome::fail ? "FAIL" : to_string(verdict.outcome);
  return fmt::format("  {:<8}{}: {}\n{}", word, rule.id, rule.statement,
                     evidence_lines(verdict, "            "));
}

std::string text_closing(const Findings& findings) { return "\n" + summary_line(findings); }

std::string tap_opening(const Findings& findings) {
  return fmt::format("TAP version 13\n1..{}\n{}", findings.planned, fact_lines(findings, "# "));
}

// Diagnostics come before their result, which is where the kernel's tools look for them.
std::string tap_rule(const Findings& findings) {
  const auto& [rule, verdict] = findings.tried.back();
  const std::string result =
      fmt::format("{} {} {}", verdict.outcome == Outcome::fail ? "not ok" : "ok",
                  findings.tried.size(), rule.id);
  std::string text = fmt::format("# {}\n", rule.statement);
  if (verdict.outcome == Outcome::skip) {
    return fmt::format("{}{} # SKIP {}\n", text, result, printable(verdict.seen));
  }
  text += evidence_lines(verdict, "#   ");
  if (verdict.outcome == Outcome::differs) text += "#   differs, as sound kernels may\n";
  return text + result + "\n";
}

std::string tap_closing(const Findings& findings) { return "# " + summary_line(findings); }

Json fact_object(const Fact& fact) {
  Json object{{"id", fact.id}};
  if (fact.available) object["available"] = *fact.available;
  if (fact.value) object["value"] = *fact.value;
  object["detail"] = fact.detail;
  if (!fact.remedy.empty()) object["remedy"] = fact.remedy;
  return object;
}

Json rule_object(const Tried& tried) {
  const auto& [rule, verdict] = tried;
  Json object{
      {"id", rule.id}, {"outcome", to_string(verdict.outcome)}, {"statement", rule.statement}};
  if (verdict.outcome != Outcome::skip) object["expected"] = verdict.expected;
  object[verdict.outcome == Outcome::skip ? "reason" : "seen"] = verdict.seen;
  return object;
}

std::string json_nothing_yet(const Findings& /*findings*/) { return ""; }

std::string json_document(const Findings& findings) {
  Json summary;
  for (const Outcome outcome : {Outcome::pass, Outcome::differs, Outcome::skip, Outcome::fail}) {
    summary[std::string(to_string(outcome))] = findings.count(outcome);
  }
  const Json document = Json::object({{"schema", kCheckSchema},
                                      {"machine", json_array(findings.facts, fact_object)},
                                      {"rules", json_array(findings.tried, rule_object)},
                                      {"summary", summary}});
  return json_text(document) + "\n";
}

}  // namespace

std::size_t Findings::count(Outcome outcome) const {
  return std::count_if(tried.begin(), tried.end(),
                       [&](const Tried& one) { return one.verdict.outcome == outcome; });
}

Style text_style() { return {text_opening, text_rule, text_closing}; }
Style tap_style() { return {tap_opening, tap_rule, tap_closing}; }
Style json_style() { return {json_nothing_yet, json_nothing_yet, json_document}; }

}  // namespace forge_stat::impl::check
