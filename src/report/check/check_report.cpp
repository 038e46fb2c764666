#include "report/check/check_report.hpp"

#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "report/json.hpp"

namespace forge_stat::report {
namespace {

constexpr int kCheckSchema = 1;

std::string fact_lines(const CheckFindings& findings, std::string_view margin) {
  std::string text;
  for (const MachineFact& fact : findings.facts) {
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

std::string evidence_lines(const RuleVerdict& verdict, std::string_view margin) {
  if (verdict.outcome == RuleOutcome::skip) {
    return fmt::format("{}because:  {}\n", margin, printable(verdict.seen));
  }
  return fmt::format("{0}expected: {1}\n{0}seen:     {2}\n", margin, printable(verdict.expected),
                     printable(verdict.seen));
}

std::string summary_line(const CheckFindings& findings) {
  std::vector<std::string> broken;
  for (const TriedRule& rule : findings.tried) {
    if (rule.verdict.outcome == RuleOutcome::fail) broken.emplace_back(rule.id);
  }
  return fmt::format("{} {}: {} passed, {} differed, {} skipped, {} failed{}\n",
                     findings.tried.size(), findings.tried.size() == 1 ? "rule" : "rules",
                     findings.count(RuleOutcome::pass), findings.count(RuleOutcome::differs),
                     findings.count(RuleOutcome::skip), broken.size(),
                     broken.empty() ? "" : " (" + join(broken, ", ") + ")");
}

std::string text_opening(const CheckFindings& findings) {
  return fmt::format("This machine:\n{}\nRules:\n", fact_lines(findings, "  "));
}

std::string text_rule(const CheckFindings& findings) {
  const auto& [id, statement, verdict] = findings.tried.back();
  const std::string_view word =
      verdict.outcome == RuleOutcome::fail ? "FAIL" : to_string(verdict.outcome);
  // A rule that passed has said what was seen, and a run of skips has its reason once.
  const RuleVerdict* before =
      findings.tried.size() > 1 ? &findings.tried[findings.tried.size() - 2].verdict : nullptr;
  const bool is_known = verdict.outcome == RuleOutcome::pass ||
                        (verdict.outcome == RuleOutcome::skip && before != nullptr &&
                         before->outcome == RuleOutcome::skip && before->seen == verdict.seen);
  return fmt::format("  {:<8}{}: {}\n{}", word, id, statement,
                     is_known ? "" : evidence_lines(verdict, "            "));
}

std::string text_closing(const CheckFindings& findings) { return "\n" + summary_line(findings); }

std::string tap_opening(const CheckFindings& findings) {
  return fmt::format("TAP version 13\n1..{}\n{}", findings.planned, fact_lines(findings, "# "));
}

// Diagnostics come before their result, which is where the kernel's tools look for them.
std::string tap_rule(const CheckFindings& findings) {
  const auto& [id, statement, verdict] = findings.tried.back();
  const std::string result =
      fmt::format("{} {} {}", verdict.outcome == RuleOutcome::fail ? "not ok" : "ok",
                  findings.tried.size(), id);
  std::string text = fmt::format("# {}\n", statement);
  if (verdict.outcome == RuleOutcome::skip) {
    return fmt::format("{}{} # SKIP {}\n", text, result, printable(verdict.seen));
  }
  text += evidence_lines(verdict, "#   ");
  if (verdict.outcome == RuleOutcome::differs) text += "#   differs, as sound kernels may\n";
  return text + result + "\n";
}

std::string tap_closing(const CheckFindings& findings) { return "# " + summary_line(findings); }

Json fact_object(const MachineFact& fact) {
  Json object{{"id", fact.id}};
  if (fact.available) object["available"] = *fact.available;
  if (fact.value) object["value"] = *fact.value;
  object["detail"] = fact.detail;
  if (!fact.remedy.empty()) object["remedy"] = fact.remedy;
  return object;
}

Json rule_object(const TriedRule& tried) {
  const auto& [id, statement, verdict] = tried;
  Json object{{"id", id}, {"outcome", to_string(verdict.outcome)}, {"statement", statement}};
  if (verdict.outcome != RuleOutcome::skip) object["expected"] = verdict.expected;
  object[verdict.outcome == RuleOutcome::skip ? "reason" : "seen"] = verdict.seen;
  return object;
}

std::string json_nothing_yet(const CheckFindings& /*findings*/) { return ""; }

std::string json_document(const CheckFindings& findings) {
  Json summary;
  for (const RuleOutcome outcome :
       {RuleOutcome::pass, RuleOutcome::differs, RuleOutcome::skip, RuleOutcome::fail}) {
    summary[std::string(to_string(outcome))] = findings.count(outcome);
  }
  const Json document = Json::object({{"schema", kCheckSchema},
                                      {"machine", json_array(findings.facts, fact_object)},
                                      {"rules", json_array(findings.tried, rule_object)},
                                      {"summary", summary}});
  return json_text(document) + "\n";
}

}  // namespace

CheckStyle text_style() { return {text_opening, text_rule, text_closing}; }
CheckStyle tap_style() { return {tap_opening, tap_rule, tap_closing}; }
CheckStyle json_style() { return {json_nothing_yet, json_nothing_yet, json_document}; }

}  // namespace forge_stat::report
