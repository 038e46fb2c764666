// The expected rows are laid out as perf 6.12 lays out the same numbers.

#include "report/counts/report.hpp"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "metrics/derived_columns.hpp"
#include "report/counts/cells.hpp"
#include "report/saved/saved_result.hpp"
#include "session/repeats.hpp"

namespace forge_stat::report {
namespace {

constexpr std::uint64_t kRan = 2'000'000;

Row counted(std::string name, std::uint64_t value, Role role = Role::other) {
  return {.key = {std::move(name)},
          .unit = role == Role::clock ? "ns" : "",
          .role = role,
          .count = {.value = value, .raw = value, .enabled_ns = kRan, .running_ns = kRan}};
}

Row halved(Row row, std::size_t kernel_group) {
  row.count.running_ns /= 2;
  row.count.raw /= 2;
  row.kernel_group = kernel_group;
  return row;
}

Row missing(std::string name, Status status, Role role = Role::other) {
  return {.key = {std::move(name)}, .role = role, .count = {.status = status}, .reason = "why"};
}

Row clock_row() { return counted("task-clock", kRan, Role::clock); }

Table table_of(std::vector<Row> rows, std::uint64_t elapsed_ns = 2'500'000) {
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i].event = i;
  return {std::move(rows), elapsed_ns};
}

Result result_of(const std::vector<Table>& runs) {
  session::Repeats repeats;
  for (const Table& run : runs) repeats.add(run);
  Result result{.command = {"true"},
                .subject = "'true'",
                .table = repeats.mean(),
                .run_elapsed_ns = repeats.elapsed_ns()};
  metrics::add_derived_columns(result.table);
  return result;
}

Result one_run(std::vector<Row> rows) { return result_of({table_of(std::move(rows))}); }

Result typical() {
  return one_run({clock_row(), counted("faults", 50), missing("cycles", Status::not_supported),
                  missing("branches", Status::not_counted), counted("cs", 0)});
}

// Means of 2 ms and 20 faults. The standard errors are 0.1 ms and 10, over the root of 3.
Result three_runs() {
  std::vector<Table> runs;
  for (const std::uint64_t step : {1, 2, 3}) {
    runs.push_back(
        table_of({counted("task-clock", 1'800'000 + step * 100'000, Role::clock),
                  counted("faults", 10 * step), missing("cycles", Status::not_supported)},
                 3'000'000 + step * 500'000));
  }
  return result_of(runs);
}

std::string csv(const Result& result, Layout layout = {}) {
  if (layout.separator.empty()) layout.separator = ",";
  return csv_report(std::move(layout))->total(result);
}

// The lines that are not blank, with one space between words.
std::string squeezed(std::string_view text) {
  std::string out;
  for (const std::string_view line : split(text, '\n')) {
    std::string joined;
    for (const std::string_view word : words(line))
      joined.append(joined.empty() ? "" : " ") += word;
    if (!joined.empty()) out += joined + '\n';
  }
  return out;
}

// The metric of each row, as the last two fields of CSV show it.
std::string metrics(std::vector<Row> rows) {
  const std::string text = csv(one_run(std::move(rows)));
  std::vector<std::string> shown;
  for (const std::string_view line : split(text, '\n')) {
    const auto fields = split(line, ',');
    if (fields.size() != 7) continue;
    shown.push_back(fields[5].empty() ? "-"
                                      : std::string(fields[5]) + " " + std::string(fields[6]));
  }
  return join(shown, "; ");
}

TEST(TextReport, HasPerfsColumnsAndFooter) {
  Result result = typical();
  result.command_times = {3'066'000, 0};
  EXPECT_EQ(text_report({})->total(result), R"(
 Performance counter stats for 'true':

              2.00 msec task-clock                       #    0.800 CPUs utilized
                50      faults                           #   25.000 K/sec
   <not supported>      cycles
     <not counted>      branches
                 0      cs                               #    0.000 /sec

       0.002500000 seconds time elapsed

       0.003066000 seconds user
       0.000000000 seconds sys

)");
}

TEST(TextReport, ShowsTheSpreadOfRepeats) {
  EXPECT_EQ(squeezed(text_report({.variance = true, .run_table = true})->total(three_runs())),
            R"(Performance counter stats for 'true' (3 runs):
2.00 msec task-clock # 0.500 CPUs utilized ( +- 2.89% )
20 faults # 10.000 K/sec ( +- 28.87% )
<not supported> cycles
# Table of individual measurements:
0.003500 (-0.000500) ###
0.004000 (+0.000000) #
0.004500 (+0.000500) ###
# Final result:
0.004000 +- 0.000289 seconds time elapsed ( +- 7.22% )
)");
}

TEST(TextReport, GroupsDigitsAsTheLocaleDoesButCsvAndJsonDoNot) {
  const Punctuation german{".", "\3", ","};
  const struct {
    Punctuation punctuation;
    const char* plain;
    const char* expected;
  } cases[] = {
      {{}, "1234567.89", "1234567.89"},
      {german, "1234567.89", "1.234.567,89"},
      {german, "123", "123"},
      {german, "-123456", "-123.456"},
      {german, "<not counted>", "<not counted>"},
      {{",", "\3\2"}, "123456789", "12,34,56,789"},
      {{",", "\3\177"}, "123456789", "123456,789"},
      {{"\u202f", "\3", ","}, "1234567.5", "1\u202f234\u202f567,5"},
  };
  for (const auto& each : cases) EXPECT_EQ(punctuate(each.plain, each.punctuation), each.expected);

  const Result result = one_run({counted("task-clock", 1'234'500'000, Role::clock)});
  EXPECT_EQ(squeezed(text_report({.punctuation = german})->total(result)),
            "Performance counter stats for 'true':\n"
            "1.234,50 msec task-clock # 493,800 CPUs utilized\n0,002500000 seconds time elapsed\n");
  EXPECT_EQ(csv(result, {.punctuation = german}), csv(result));
  EXPECT_EQ(json_report({.punctuation = german})->total(result), json_report({})->total(result));
}

TEST(CsvReport, HasPerfsFields) {
  EXPECT_EQ(csv(typical()), R"(2.00,msec,task-clock,2000000,100.00,0.800,CPUs utilized
50,,faults,2000000,100.00,25.000,K/sec
<not supported>,,cycles,0,100.00,,
<not counted>,,branches,0,100.00,,
0,,cs,2000000,100.00,0.000,/sec
)");
  EXPECT_EQ(csv(three_runs(), {.variance = true, .separator = ";"}),
            R"(2.00;msec;task-clock;2.89%;2000000;100.00;0.500;CPUs utilized
20;;faults;28.87%;2000000;100.00;10.000;K/sec
<not supported>;;cycles;0.00%;0;100.00;;
)");
}

TEST(JsonReport, HasPerfsKeysAndTypes) {
  EXPECT_EQ(
      json_report({})->total(one_run({clock_row(), missing("cycles", Status::not_supported)})),
      R"({"counter-value" : "2.000000", "unit" : "msec", "event" : "task-clock", )"
      R"("event-runtime" : 2000000, "pcnt-running" : 100.00, "metric-value" : "0.800000", )"
      R"("metric-unit" : "CPUs utilized"})"
      "\n"
      R"({"counter-value" : "<not supported>", "unit" : "", "event" : "cycles", )"
      R"("event-runtime" : 0, "pcnt-running" : 100.00, "metric-value" : "0.000000", )"
      R"("metric-unit" : ""})"
      "\n");
}

TEST(Reports, PutEveryOptionalColumnInItsPlace) {
  Row row = halved(counted("cycles", 8), 0);
  row.aggregate = {"S0-D0-C1", 2};
  row.cgroup = "web";
  const Result result = one_run({row});
  Layout layout{Aggregation::core, true, true, true};
  layout.separator = ",";
  const std::string fields = "S0-D0-C1,2,8,,cycles,web,0.00%,1000000,50.00,,\n";
  EXPECT_EQ(csv_report(layout)->interval(result.table, 1'000'000'007), "1.000000007," + fields);
  EXPECT_EQ(csv(result, layout), "summary," + fields);
  layout.label_summary = false;
  EXPECT_EQ(csv(result, layout), fields);

  EXPECT_EQ(Json::parse(json_report(layout)->interval(result.table, 1'500'000'000)),
            Json::parse(R"({"interval": 1.5, "core": "S0-D0-C1", "aggregate-number": 2,
              "counter-value": "8.000000", "unit": "", "event": "cycles", "cgroup": "web",
              "variance": 0, "event-runtime": 1000000, "pcnt-running": 50,
              "metric-value": "0.000000", "metric-unit": ""})"));

  const auto text = text_report(layout);
  EXPECT_EQ(squeezed(text->interval(result.table, 1'500'000'000)),
            "# time core cpus counts unit events\n1.500000000 S0-D0-C1 2 8 cycles web (50.00%)\n");
  EXPECT_EQ(squeezed(text->interval(result.table, 3'000'000'000)),
            "3.000000000 S0-D0-C1 2 8 cycles web (50.00%)\n");
}

TEST(Reports, NameEachKindOfPlaceAsPerfDoes) {
  const struct {
    Aggregation aggregation;
    const char* id;
    const char* csv;
    const char* json;
  } cases[] = {
      {Aggregation::cpu, "CPU12", "CPU12,7,", R"({"cpu" : "12", "counter)"},
      {Aggregation::thread, "sh-9", "sh-9,7,", R"({"thread" : "sh-9", "counter)"},
      {Aggregation::cache, "S0-D0-L3-ID0", "S0-D0-L3-ID0,4,7,", R"({"cache" : "S0-D0-L3-ID0", "a)"},
      {Aggregation::cluster, "S0-D0-CLS0", "S0-D0-CLS0,4,7,", R"({"cluster" : "S0-D0-CLS0", "a)"},
      {Aggregation::die, "S0-D0", "S0-D0,4,7,", R"({"die" : "S0-D0", "aggregate-number" : 4,)"},
      {Aggregation::socket, "S0", "S0,4,7,", R"({"socket" : "S0", "aggregate-number" : 4,)"},
      {Aggregation::node, "N0", "N0,4,7,", R"({"node" : "N0", "aggregate-number" : 4,)"},
  };
  for (const auto& each : cases) {
    Row row = counted("cs", 7);
    row.aggregate = {each.id, 4};
    const Result result = one_run({row});
    EXPECT_EQ(csv(result, {each.aggregation}).find(each.csv), 0U) << each.id;
    EXPECT_EQ(json_report({each.aggregation})->total(result).find(each.json), 0U) << each.id;
  }
}

TEST(Reports, NeverRoundALargeCountOrAShareUpToTheWhole) {
  Row row = counted("cycles", UINT64_MAX - 2);
  row.count.running_ns = kRan - 1;
  const Result result = one_run({row});
  EXPECT_EQ(csv(result), "18446744073709551613,,cycles,1999999,99.99,,\n");
  EXPECT_EQ(Json::parse(json_report({})->total(result))["counter-value"],
            "18446744073709551613.000000");
  EXPECT_EQ(Json::parse(export_json(result))["counts"][0]["value"].dump(), "18446744073709551613");
}

TEST(Reports, ApplyTheScaleOfAUnit) {
  Row row = counted("power/energy-pkg/", 10);
  row.unit = "Joules";
  row.scale = 0.25;
  const Result result = one_run({row});
  EXPECT_EQ(csv(result), "2.50,Joules,power/energy-pkg/,2000000,100.00,,\n");
  const Json count = Json::parse(export_json(result))["counts"][0];
  EXPECT_EQ(count["value"], 2.5);
  EXPECT_EQ(count["raw"], 10);
  EXPECT_EQ(count["runs"], Json::array({2.5}));
}

TEST(Reports, HostileNamesStayInTheirField) {
  for (const std::string name : {"a,b", "=1+1", " @x", "a\"b\\", "a\nb\r", "\033[2J", "\xff{}"}) {
    SCOPED_TRACE(name);
    Row row = counted("cs", 7);
    row.aggregate.id = row.cgroup = name;
    Result result = one_run({row});
    result.command = {name};
    result.diagnostics = {{.code = "a_code", .arguments = {std::string(name)}}};
    const Layout layout{Aggregation::thread, true};

    const std::string line = csv(result, layout);
    const auto fields = split(line, ',');
    ASSERT_EQ(fields.size(), 9U);
    EXPECT_EQ(line.find_first_of("\n\r\033\"\xff"), line.size() - 1);
    for (const std::size_t at : {0, 4}) EXPECT_NE(trim(fields[at]).find_first_of("=+-@"), 0U);

    const std::string text = text_report(layout)->total(result);
    EXPECT_EQ(text.find_first_of("\r\033\xff"), std::string::npos);
    EXPECT_EQ(std::count(text.begin(), text.end(), '\n'), 7);

    const std::string valid = name == "\xff{}" ? "\ufffd{}" : name;
    const Json object = Json::parse(json_report(layout)->total(result));
    const Json document = Json::parse(export_json(result));
    for (const Json& value : {object["thread"], object["cgroup"], document["command"][0],
                              document["notes"][0], document["counts"][0]["id"]}) {
      EXPECT_EQ(value, valid);
    }
  }
}

TEST(Derived, PairsEventsByWhatTheyMeasure) {
  EXPECT_EQ(
      metrics({counted("a", 9'000'000, Role::instructions), counted("b", 6'000'000, Role::cycles),
               clock_row(), counted("c", 400'000, Role::branches),
               counted("d", 10'000, Role::branch_misses), counted("e", 1)}),
      "1.50 insn per cycle; 3.000 GHz; 0.800 CPUs utilized; 200.000 M/sec; "
      "2.50 of all branches; 500.000 /sec");
  EXPECT_EQ(metrics({counted("a", 8, Role::l1d_loads), counted("b", 1, Role::l1d_load_misses),
                     counted("c", 1, Role::llc_load_misses),
                     counted("d", 4, Role::cache_references), counted("e", 3, Role::cache_misses)}),
            "-; 12.50 of all L1-dcache accesses; -; -; 75.00 of all cache refs");
}

TEST(Derived, GivesNoRatioOfUnlikeOrMissingCounts) {
  const Row cycles = counted("cycles", 2, Role::cycles);
  std::vector<Row> partners(7, cycles);
  partners[0].levels = "u";
  partners[1].core_type = "cpu_atom";
  partners[2].cgroup = "web";
  partners[3].aggregate.id = "CPU1";
  partners[4].count.value = 0;
  partners[5].count.status = Status::not_counted;
  partners[6].count.status = Status::not_supported;
  const Row instructions = counted("instructions", 4, Role::instructions);
  for (const Row& partner : partners) EXPECT_EQ(metrics({instructions, partner}), "-; -");
  EXPECT_EQ(metrics({instructions, cycles}), "2.00 insn per cycle; -");
}

TEST(Derived, MarksARatioOfCountsThatTookTurnsAndPrefersTheSameGroup) {
  const Row instructions = halved(counted("instructions", 8, Role::instructions), 1);
  const Row apart = halved(counted("cycles", 2, Role::cycles), 0);
  const Row together = halved(counted("cycles", 4, Role::cycles), 1);
  EXPECT_EQ(metrics({apart, instructions}), "-; 4.00 insn per cycle (approx)");
  EXPECT_EQ(metrics({apart, instructions, together}), "-; 2.00 insn per cycle; -");
}

TEST(Repeats, AverageOnlyTheRunsThatCounted) {
  const Result result = result_of({table_of({missing("a", Status::not_counted)}),
                                   table_of({counted("a", 1)}), table_of({counted("a", 2)})});
  const Row& row = result.table.rows.at(0);
  EXPECT_EQ(row.amount(), 1.5L);
  EXPECT_NEAR(row.noise_percent(), 100.0 / 3, 1e-9);
  const Json count = Json::parse(export_json(result))["counts"][0];
  EXPECT_EQ(count["value"], 1.5);
  EXPECT_EQ(count["runs"].dump(), "[null,1,2]");
  EXPECT_EQ(Json::parse(json_report({})->total(result))["counter-value"], "1.500000");
  EXPECT_EQ(diagnose_rows(result.table.rows).at(0).message().find("'a' not counted in every run"),
            0U);
}

TEST(Repeats, KeepDuplicatesApartAndDoNotOverflow) {
  const Result result = result_of({table_of({counted("a", UINT64_MAX - 1), counted("a", 4)}),
                                   table_of({counted("a", UINT64_MAX - 3), counted("a", 4)})});
  ASSERT_EQ(result.table.rows.size(), 2U);
  EXPECT_EQ(result.table.rows[0].count.value, UINT64_MAX - 2);
  EXPECT_EQ(result.table.rows[1].count.value, 4U);
  EXPECT_EQ(result.table.rows[1].noise_percent(), 0);
}

TEST(Repeats, OneHitInManyRunsIsNotRoundedToNone) {
  std::vector runs(40, table_of({counted("cs", 0)}));
  runs[7] = table_of({counted("cs", 1)});
  EXPECT_EQ(value_cell(result_of(runs).table.rows[0], 2), "0.025");
}

TEST(Repeats, FollowThreadsThatComeAndGo) {
  const auto thread = [](const char* id, std::uint64_t value) {
    Row row = counted("cs", value);
    row.aggregate.id = id;
    return row;
  };
  const Result result = result_of(
      {{{thread("a-1", 1), thread("b-2", 10)}, 1}, {{thread("b-2", 30), thread("c-3", 5)}, 1}});
  std::vector<std::string> runs;
  const Json document = Json::parse(export_json(result));
  for (const Json& count : document["counts"]) runs.push_back(count["runs"].dump());
  EXPECT_EQ(join(runs, " "), "[1,null] [10,30] [null,5]");
}

TEST(Passes, ARatioAcrossTwoIsApproximate) {
  std::vector rows{counted("cycles", 100, Role::cycles),
                   counted("instructions", 50, Role::instructions)};
  rows[0].pass = rows[1].pass = 1;
  EXPECT_FALSE(one_run(rows).table.metrics.at(0).approximate);
  rows[1].pass = 2;
  EXPECT_TRUE(one_run(rows).table.metrics.at(0).approximate);
}

TEST(ExportJson, HasTheDocumentedSchema) {
  Result result = one_run({halved(clock_row(), 3), missing("cycles", Status::not_supported),
                           missing("branches", Status::not_counted)});
  result.exit_status = 7;
  result.diagnostics = {{.code = "a_code", .arguments = {std::string("a note")}}};
  result.machine = {"6.1", "a CPU", 4};
  EXPECT_EQ(Json::parse(export_json(result)), Json::parse(R"({
    "schema": 1, "command": ["true"], "exit_status": 7, "elapsed_ns": 2500000,
    "machine": {"kernel": "6.1", "cpu": "a CPU", "cpus": 4}, "notes": ["a note"],
    "diagnostics": [{"code": "a_code", "severity": "note", "message": "a note"}],
    "counts": [
      {"event": "task-clock", "status": "counted", "value": 2000000, "unit": "ns", "raw": 1000000,
       "enabled_ns": 2000000, "running_ns": 1000000, "kernel_group": 3, "reason": null,
       "runs": [2000000]},
      {"event": "cycles", "status": "not_supported", "value": null, "unit": "", "raw": 0,
       "enabled_ns": 0, "running_ns": 0, "kernel_group": null, "reason": "why", "runs": [null]},
      {"event": "branches", "status": "not_counted", "value": null, "unit": "", "raw": 0,
       "enabled_ns": 0, "running_ns": 0, "kernel_group": null, "reason": "why", "runs": [null]}
    ]})"));
}

}  // namespace
}  // namespace forge_stat::report
