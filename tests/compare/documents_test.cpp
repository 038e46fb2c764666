// Baselines, gates and reports, from results with known values.

#include <gtest/gtest.h>

#include <algorithm>

#include "base/file.hpp"
#include "base/text.hpp"
#include "compare/baseline.hpp"
#include "compare/compare.hpp"
#include "compare/gate.hpp"
#include "forge_stat/error.hpp"
#include "report/compare/comparison_output.hpp"
#include "report/counts/report.hpp"
#include "report/saved/saved_result.hpp"
#include "session/repeats.hpp"
#include "support/mentions.hpp"

namespace forge_stat::compare {
namespace {

using Runs = std::vector<std::optional<double>>;
using Texts = std::vector<std::string>;

Series series(std::string name, Runs runs, std::string unit = "") {
  return {.quantity = {.key = {std::move(name)}, .unit = std::move(unit)}, .runs = std::move(runs)};
}

Comparison compared(std::vector<Series> baseline, std::vector<Series> other,
                    const std::string& title = "new") {
  const std::size_t runs = baseline.front().runs.size();
  const std::vector<Measurements> both{{"old", runs, std::move(baseline)},
                                       {title, runs, std::move(other)}};
  return compare(both, Pairing::by_round, 0.01);
}

// Each line with single spaces.
Texts squeezed(std::string_view text) {
  Texts lines;
  for (const std::string_view line : split(trim(text), '\n')) {
    const auto pieces = words(line);
    lines.push_back(join(Texts(pieces.begin(), pieces.end()), " "));
  }
  return lines;
}

// The other command's line, in a table of one event.
std::string line_for(Runs baseline, Runs other, const std::string& unit = "") {
  const Comparison comparison =
      compared({series("e", std::move(baseline), unit)}, {series("e", std::move(other), unit)});
  return squeezed(report::comparison_text(comparison, {.columns = 200})).at(4);
}

template <typename Action>
std::string error_from(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

std::string fixture(const std::string& name) {
  return read_file(FORGE_STAT_SOURCE_DIR "/tests/command/fixtures/" + name).value();
}

TEST(ComparisonText, GivesEveryKindOfRowASensibleLine) {
  const std::optional<double> none;
  EXPECT_EQ(line_for({1000, 1000}, {1100, 1100}),
            "e new 1100 ± 0 1100 1100 … 1100 0 +10.0% +10.0% … +10.0% more");
  EXPECT_EQ(line_for({2e6, 4e6}, {1e6, 2e6}, "ns"),
            "e new 1.500 ± 0.707 ms 1.500 1.000 … 2.000 0 -50.0% -100.0% … ∞ unclear");
  EXPECT_EQ(line_for({0, 0}, {0, 0}), "e new 0 ± 0 0 0 … 0 0 0% 0% … 0% same");
  EXPECT_EQ(line_for({0, 0}, {3, 3}), "e new 3 ± 0 3 3 … 3 0 up from 0 above 0 more");
  EXPECT_EQ(line_for({2048}, {4096}, "bytes"), "e new 4.000 KiB +100.0% - unclear");
  EXPECT_EQ(line_for({5, 5}, {none, none}), "e new <not counted> - - unclear");
  EXPECT_EQ(line_for({5, 5, 5}, {6, none, 6}),
            "e new 6 ± 0 in 2 of 3 runs 6 6 … 6 0 +20.0% +20.0% … +20.0% more");
}

TEST(ComparisonText, NeverRoundsSomethingToNothing) {
  EXPECT_TRUE(mentions(line_for({2e9, 2e9}, {2e9 + 4, 2e9 + 4}), " +0.0000002% "));
  EXPECT_TRUE(mentions(line_for({1e6, 1e6}, {1, 1}), " -99.9999% "));
  EXPECT_TRUE(mentions(line_for({2e9, 2e9}, {2e9 - 3, 2e9 + 3}), "2.000 ± 0.000000004 G"));
}

TEST(ComparisonText, SixEventsFitEightyByTwentyFour) {
  std::vector<Series> baseline;
  std::vector<Series> other;
  for (const char* name :
       {"duration_time", "user_time", "system_time", "max_rss", "cycles:u", "instructions:u"}) {
    baseline.push_back(series(name, {1.23e8, 1.25e8, 1.21e8}, "ns"));
    other.push_back(series(name, {1.33e8, 1.39e8, 1.30e8}, "ns"));
  }
  const std::string text = report::comparison_text(compared(baseline, other), {});
  EXPECT_LE(std::count(text.begin(), text.end(), '\n'), 24);
  for (const std::string_view line : split(text, '\n')) EXPECT_LE(line.size(), 80U) << line;
}

TEST(ComparisonText, ColoursOnlyRealDifferences) {
  const Comparison comparison = compared({series("up", {9, 9}), series("down", {9, 9}),
                                          series("same", {9, 9}), series("who", {9, 19})},
                                         {series("up", {10, 10}), series("down", {8, 8}),
                                          series("same", {9, 9}), series("who", {20, 9})});
  Texts coloured;
  for (const std::string& line : squeezed(report::comparison_text(comparison, {.colour = true}))) {
    if (line.starts_with('\033')) coloured.push_back(line.substr(1, line.find(" new") - 1));
  }
  EXPECT_EQ(coloured, (Texts{"[31m up", "[32m down"}));
  EXPECT_FALSE(mentions(report::comparison_text(comparison, {}), "\033"));
}

TEST(ComparisonText, MarksEstimates) {
  Series scaled = series("e", {7, 7});
  scaled.estimated = true;
  const std::string text = report::comparison_text(compared({series("e", {7, 7})}, {scaled}), {});
  EXPECT_TRUE(mentions(text, "~7 ± 0"));
  EXPECT_TRUE(mentions(text, "~: an estimate"));
}

TEST(ComparisonText, SystemTimeThatNoTickSawIsNotTheSame) {
  Series unseen = series("any name", {0, 0}, "ns");
  unseen.quantity.key.tool = Tool::system_time;
  unseen.quantity.sampled_at_ticks = true;
  const ComparedValue value = compared({unseen}, {unseen}).rows[0].values[1];
  EXPECT_EQ(value.verdict, Verdict::unclear);
  EXPECT_TRUE(value.estimated);
}

TEST(ComparisonOutput, UsersTextStaysText) {
  const Comparison comparison =
      compared({series("a_b", {1, 1})}, {series("a_b", {2, 2})}, "x | <b>`y`\n\033[2J");
  EXPECT_TRUE(mentions(report::comparison_text(comparison, {}), R"(x | <b>`y`\x0a\x1b[2J)"));
  const Diagnostic note{.arguments = {std::string("*a* <img> @b")}};
  const std::string markdown = report::comparison_markdown(comparison, {&note, 1});
  EXPECT_EQ(
      split(markdown, '\n').at(5),
      "| `a_b` | <code>x &#124; &#60;b&#62;&#96;y&#96;&#92;x0a&#92;x1b&#91;2J</code> | 2 ± 0 | "
      "2 | 2 … 2 | 0 | +100.0% | +100.0% … +100.0% | more |");
  EXPECT_TRUE(mentions(markdown, "\n- &#42;a&#42; &#60;img&#62; &#64;b\n"));
}

std::string ruling_on(const std::string& condition, Runs baseline, Runs other) {
  const Gate gate = Gate::parse(condition);
  const Comparison comparison =
      compared({series("e", std::move(baseline))}, {series("e", std::move(other))});
  const GateResult gate_result = apply_gates({&gate, 1}, comparison).at(0);
  if (gate_result.outcome == GateResult::Outcome::undecided) return "undecided";
  return std::string(gate_result.outcome == GateResult::Outcome::failed ? "failed" : "passed") +
         (gate_result.by_mean ? " by the mean" : "");
}

TEST(Gate, IsDecidedByTheIntervalAndThenByTheMean) {
  const Runs base(4, 1000);
  EXPECT_EQ(ruling_on("e>+2%", base, {1099, 1101, 1100, 1100}), "failed");
  EXPECT_EQ(ruling_on("e>+2%", base, {1009, 1011, 1010, 1010}), "passed");
  EXPECT_EQ(ruling_on("e>+2%", base, {930, 1130, 1030, 1030}), "failed by the mean");
  EXPECT_EQ(ruling_on("e>+2%", base, {910, 1110, 1010, 1010}), "passed by the mean");
  EXPECT_EQ(ruling_on(" e < -2 % ", base, Runs(4, 900)), "failed");
  EXPECT_EQ(ruling_on("e<-2%", base, Runs(4, 1100)), "passed");
  EXPECT_EQ(ruling_on("e>-5%", base, Runs(4, 970)), "failed");
  EXPECT_EQ(ruling_on("e>0%", base, base), "passed");
  EXPECT_EQ(ruling_on("e>1000%", Runs(4, 0), Runs(4, 1)), "failed");
}

TEST(Gate, TheLimitItselfIsNotPastTheLimit) {
  for (int tenths = 1; tenths < 200; ++tenths) {
    const std::string condition = fmt::format("e>{}.{}%", tenths / 10, tenths % 10);
    EXPECT_EQ(ruling_on(condition, Runs(2, 1000), Runs(2, 1000 + tenths)), "passed") << condition;
    EXPECT_EQ(ruling_on(condition, Runs(2, 1000), Runs(2, 1001 + tenths)), "failed") << condition;
  }
}

TEST(Gate, NeverPassesForLackOfData) {
  EXPECT_EQ(ruling_on("e>2%", {5}, {5}), "undecided");
  EXPECT_EQ(ruling_on("e>2%", {5, 5}, Runs(2)), "undecided");
  EXPECT_EQ(ruling_on("e>2%", {5, 5}, {5, std::nullopt}), "undecided");
  EXPECT_EQ(ruling_on("e>2%", {5, 5, 5}, {5, std::nullopt, 5}), "undecided");
  EXPECT_EQ(ruling_on("other>2%", {5, 5}, {5, 5}), "undecided");
}

TEST(Gate, NamesWhatIsWrongWithItsText) {
  for (const auto& [text, cause] :
       std::vector<std::pair<std::string, std::string>>{{"cycles", "no > or <"},
                                                        {">2%", "no event"},
                                                        {"e>+2", "percentage"},
                                                        {"e>=2%", "percentage"},
                                                        {"e>+-2%", "percentage"},
                                                        {"e>nan%", "percentage"},
                                                        {"e>%", "percentage"},
                                                        {"e<2%", "needs a sign"}}) {
    EXPECT_TRUE(mentions(error_from([&] { Gate::parse(text); }), cause)) << text;
  }
}

Baseline parse_baseline(std::string_view text, const std::string& path,
                        std::span<const std::string> command) {
  return choose_baseline(saved::parse_saved(text).result, path, command);
}

TEST(Baseline, OpensTheFirstReleasesFile) {
  const Baseline baseline = parse_baseline(fixture("export-v1.json"), "f", {});
  const std::vector<Series>& all = baseline.measurements.series;
  ASSERT_EQ(all.size(), 4U);
  EXPECT_EQ(baseline.measurements.title, "workload faults 25 user 20, from f");
  EXPECT_EQ(all[0].runs, (Runs{22003000, 17933000}));
  EXPECT_EQ(all[1].quantity.key.name, "faults:u");
  EXPECT_FALSE(all[2].supported);
  EXPECT_EQ(baseline.machine.kernel, "6.1.0-59-cloud-arm64");
  EXPECT_EQ(baseline.warnings, Diagnostics());
}

TEST(Baseline, TakesTheSameCommandFromTheFirstReleasesComparison) {
  const auto instructions = [](const Baseline& baseline) {
    return baseline.measurements.series.at(0).runs.at(0).value();
  };
  const std::string text = fixture("compare-v1.json");
  const Baseline second = parse_baseline(text, "f", Texts{"workload", "loop", "1100000"});
  const Baseline first = parse_baseline(text, "f", Texts{"something", "else"});
  EXPECT_EQ(instructions(second) - instructions(first), 100'000);
  EXPECT_EQ(second.warnings, Diagnostics());
  EXPECT_TRUE(mentions(first.warnings.at(0).message(), "the first is taken"));
  EXPECT_EQ(second.measurements.series.back().runs, Runs(2, 0.5));
}

TEST(Baseline, ReadsBackWhatWasExported) {
  session::Repeats repeats;
  for (const std::uint64_t value : {3, 5}) {
    repeats.add({{{.key = {"energy"},
                   .unit = "J",
                   .scale = 0.25,
                   .cgroup = "a\"b",
                   .filter = "x>1",
                   .aggregate = {"S0", 2},
                   .levels = "u",
                   .count = {.value = value, .enabled_ns = 2, .running_ns = 1}}}});
  }
  const Result result{.table = repeats.mean(), .run_elapsed_ns = repeats.elapsed_ns()};
  Measurements read = parse_baseline(report::export_json(result), "f", {}).measurements;
  EXPECT_EQ(keep_what_is_shared(read, measurements_of(result)), Diagnostics());
  EXPECT_EQ(read.series.at(0).runs, (Runs{0.75, 1.25}));
  EXPECT_TRUE(read.series.at(0).estimated);
}

TEST(Baseline, SaysWhatIsWrongWithAFile) {
  const std::string good = fixture("export-v1.json");
  const auto with = [&](const std::string& old, const std::string& replacement) {
    return std::string(good).replace(good.find(old), old.size(), replacement);
  };
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {" \n", "empty"},
           {good.substr(0, 300), "damaged"},
           {good + good, "not one JSON document"},
           {good + '\0' + "x", "NUL"},
           {"[1]", "no schema"},
           {std::string(100'000, '['), "deeper than 32"},
           {with("\"schema\": 1", "\"schema\": 2"), "newer forge-stat"},
           {with("\"schema\": 1", "\"schema\": \"1\""), "schema is not a whole number"},
           {with("\"counts\"", "\"other\""), "counts is missing"},
           {with("[54, 54]", "[54, \"54\"]"), "counts[1].runs is not"},
           {with("[54, 54]", "[54, -54]"), "counts[1].runs is not"},
           {with("[54, 54]", "[]"), "counts[1].status"},
           {with("\"faults:u\"", "7"), "counts[1].event is not a string"}}) {
    const std::string error = error_from([&] { parse_baseline(text, "f", {}); });
    EXPECT_TRUE(mentions(error, cause));
  }
}

TEST(Baseline, AnyDamageGivesAnErrorOrAUsableFile) {
  const std::string good = fixture("export-v1.json");
  std::size_t refused = 0;
  for (std::size_t at = 0; at < good.size(); at += 3) {
    const std::string text = std::string(good).replace(at, 1, 1, "9\"[{-\xff"[at / 3 % 6]);
    const std::string error = error_from([&] {
      const std::vector both(2, parse_baseline(text, "f", {}).measurements);
      EXPECT_TRUE(
          mentions(report::comparison_text(compare(both, Pairing::none, 0.01), {}), "baseline"));
    });
    refused += error != "no error" ? 1 : 0;
  }
  EXPECT_GT(refused, good.size() / 6);
}

TEST(Baseline, OnlyWhatWasCountedAlikeIsCompared) {
  const auto at_levels = [](const char* name, const char* levels) {
    Series made = series(name, {1, 1});
    made.levels = levels;
    return made;
  };
  Measurements baseline{
      "",
      2,
      {series("gone", {1}), series("twice", {1}), series("twice", {2}), at_levels("mode", "uk")}};
  const Measurements current{
      "", 2, {at_levels("mode", "u"), series("twice", {}), series("new", {}), series("twice", {})}};
  const std::string warnings = note_lines(keep_what_is_shared(baseline, current));
  EXPECT_TRUE(mentions(warnings, "'new' cannot be compared: not in the baseline"));
  EXPECT_TRUE(mentions(warnings, "'gone' cannot be compared: only in the baseline"));
  EXPECT_TRUE(mentions(warnings, "'mode' cannot be compared: the baseline has another"));
  ASSERT_EQ(baseline.series.size(), 2U);
  EXPECT_EQ(baseline.series[1].runs, Runs{2});
}

GateResult::Outcome outcome_of(const char* gate, const Runs& baseline, const Runs& other) {
  return apply_gates(std::array{Gate::parse(gate)},
                     compared({series("e", baseline)}, {series("e", other)}))
      .at(0)
      .outcome;
}

TEST(Gates, AnUnboundedIntervalDecidesOnlyWhatItExcludes) {
  // The first is -100% … ∞ around a mean of -50%.
  EXPECT_EQ(outcome_of("e>+20%", {2e6, 4e6}, {1e6, 2e6}), GateResult::Outcome::undecided);
  EXPECT_EQ(outcome_of("e>+20%", {0, 0}, {3, 3}), GateResult::Outcome::failed);
}

TEST(Gates, DoNotPassOnOneCgroupForAnother) {
  const Quantity unmatched{.key = {"e"}, .cgroup = "b"};
  const auto results =
      apply_gates(std::array{Gate::parse("e>+1%")},
                  compared({series("e", {5, 5})}, {series("e", {5, 5})}), {&unmatched, 1});
  ASSERT_EQ(results.size(), 2U);
  EXPECT_EQ(results[1].outcome, GateResult::Outcome::undecided);
}

TEST(Gates, TimesThatAlwaysRoundAlikeAreNoEvidence) {
  Series coarse = series("e", {1e7, 1e7}, "ns");
  coarse.coarse = true;
  EXPECT_EQ(compared({coarse}, {coarse}).rows[0].values[1].verdict, Verdict::unclear);
}

TEST(Gates, SystemTimeUnderAnyNameOrInAFormulaGetsTheSameVerdict) {
  Result result{.run_elapsed_ns = {1, 1}};
  for (const char* name : {"system_time", "st"})
    result.table.rows.push_back({.key = {.name = name, .tool = Tool::system_time}, .runs = {0, 0}});
  result.table.metrics.push_back({.name = "m", .runs = {0, 0}, .uses_sampled_time = true});
  const std::array both{measurements_of(result), measurements_of(result)};
  const Comparison comparison = compare(both, Pairing::by_round, 0.01);
  ASSERT_EQ(comparison.rows.size(), 3U);
  for (const Comparison::Row& row : comparison.rows)
    EXPECT_EQ(row.values[1].verdict, Verdict::unclear);
}

}  // namespace
}  // namespace forge_stat::compare
