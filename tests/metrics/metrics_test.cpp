#include "metrics/metrics.hpp"

#include <gtest/gtest.h>

#include "machine_under_test.hpp"
#include "metrics/derived_columns.hpp"
#include "report/counts/report.hpp"

namespace forge_stat::metrics {
namespace {

class Metrics : public testing::Test {
 protected:
  session::EventSelection select(const Names& flags) { return machine_.select(flags); }

  std::string error_of(const std::string& metrics) {
    try {
      select({"-M", metrics});
    } catch (const Error& error) {
      return error.what();
    }
    return "no error";
  }

  // The metrics on a table that has one row for each event, with these values.
  Table table_for(const std::string& metrics, const std::vector<std::uint64_t>& values) {
    Table table;
    for (const std::uint64_t value : values) table.rows.push_back(row(table.rows.size(), value));
    add_metrics(table, select({"-M", metrics}).metrics);
    return table;
  }

  static Row row(std::size_t event, std::uint64_t value, const std::string& place = "") {
    return {.event = event,
            .aggregate = {place, 1},
            .kernel_group = 0,
            .count = {.value = value, .enabled_ns = 100, .running_ns = 100}};
  }

  static std::vector<Names> names_in(const session::EventSelection& selection) {
    std::vector<Names> groups;
    for (const events::EventGroup& group : selection.groups) {
      groups.emplace_back();
      for (const events::Event& event : group.members) groups.back().push_back(event.name);
    }
    return groups;
  }

 private:
  MachineUnderTest machine_;
};

TEST_F(Metrics, FormulasFollowTheRulesOfArithmetic) {
  const std::vector<std::pair<std::string, double>> cases{
      {"m=cs+faults*2", 20},    {"m=(cs+faults)*2", 32},      {"m=cs/faults/2", 1.5},
      {"m=cs-faults-1", 7},     {"m=-cs+faults", -8},         {"m= cs - -faults", 16},
      {"m=cs*1e3/faults", 3e3}, {"m=cs*.5-faults*2.5e-1", 5}, {"m=cs*cs/faults", 36}};
  for (const auto& [formula, expected] : cases) {
    EXPECT_EQ(table_for(formula, {12, 4}).metrics.at(0).value, expected) << formula;
  }
}

TEST_F(Metrics, FormulasHaveTheOperatorsAndFunctionsOfPerf) {
  const std::vector<std::pair<std::string, std::optional<double>>> cases{
      {"m=cs%5*faults", 8},
      {"m=cs>faults+7", 1},
      {"m=cs<faults", 0},
      {"m=cs&faults", 1},
      {"m=cs|faults^1", 1},
      {"m=cs^faults&0", 1},
      {"m=cs^faults", 0},
      {"m=min(cs,faults)+max(cs, faults*4)", 20},
      {"m=d_ratio(cs,faults)+d_ratio(cs,faults-4)", 3},
      {"m=1+cs if faults>4 else 2 if faults>3 else 3", 2},
      {"m=cs/(faults-4) if faults>4 else cs", 12},
      {"m=max(cs/(faults-4),0)", std::nullopt},
      {"m=cs%(faults-4)", std::nullopt},
      {"m=cs*has_event(cycles)+faults*has_event(cylces)", 12}};
  for (const auto& [formula, expected] : cases) {
    EXPECT_EQ(table_for(formula, {12, 4}).metrics.at(0).value, expected) << formula;
  }
  EXPECT_EQ(table_for("m=cs if cs > 1 else  0", {12}).metrics.at(0).formula, "cs if cs>1 else 0");
}

TEST_F(Metrics, FormulasMayNameBuiltInAndEarlierMetrics) {
  const Table table = table_for("my-ipc=2*IPC,m=my-ipc-IPC/3", {300, 100});
  EXPECT_EQ(table.metrics.at(0).value, 6);
  EXPECT_EQ(table.metrics.at(1).value, 5);
}

TEST_F(Metrics, EventNamesEndWhereTheLongestEventDoes) {
  const std::vector<std::pair<std::string, Names>> cases{
      {"m=page-faults-minor-faults", {"page-faults", "minor-faults"}},
      {"m=instructions:u/cycles:u", {"instructions:u", "cycles:u"}},
      {"m=msr/tsc//task-clock", {"msr/tsc/", "task-clock"}},
      {"m=cpu/event=0x3c,umask=1/u*2/cs", {"cpu/event=0x3c,umask=1/u", "cs"}},
      {"m=sched:sched_switch/duration_time", {"sched:sched_switch", "duration_time"}},
      {R"(m=cpu@event\=0x3c\,umask\=1@u-page\-faults)",
       {"cpu/event=0x3c,umask=1/u", "page-faults"}},
      {"m='mem:0x1000/8:w'/cs", {"mem:0x1000/8:w", "cs"}}};
  for (const auto& [formula, events] : cases) {
    EXPECT_EQ(names_in(select({"-M", formula})), std::vector<Names>{events}) << formula;
  }
}

TEST_F(Metrics, AGlobStandsForTheSumOfItsMatches) {
  EXPECT_EQ(table_for("m=\"sched:sched_wak*\"/cs", {5, 7, 4}).metrics.at(0).value, 3);
}

TEST_F(Metrics, BuiltInOnesMeanWhatTheirNamesSay) {
  const Table table = table_for("ipc,CPI,Branch-Miss-Rate", {300, 100, 5, 200});
  EXPECT_EQ(table.metrics.at(0).value, 3);
  EXPECT_EQ(table.metrics.at(1).value, 1.0 / 3);
  EXPECT_EQ(table.metrics.at(2).value, 2.5);
  for (const NamedFormula& metric : builtin_metrics()) {
    EXPECT_EQ(select({"-M", std::string(metric.name)}).groups.at(0).members.size(), 2U);
  }
}

TEST_F(Metrics, TheirEventsFormAGroupUnlessOneHoldsThemAlready) {
  using Groups = std::vector<Names>;
  EXPECT_EQ(names_in(select({"-e", "{cs,cycles,instructions}", "-M", "IPC"})),
            (Groups{{"cs", "cycles", "instructions"}}));
  EXPECT_EQ(names_in(select({"-e", "cycles,instructions", "-M", "IPC"})),
            (Groups{{"cycles"}, {"instructions"}, {"instructions", "cycles"}}));
  EXPECT_EQ(names_in(select({"-e", "cycles", "-M", "IPC", "--metric-no-group"})),
            (Groups{{"cycles"}, {"instructions"}}));
  EXPECT_EQ(select({"-M", "IPC,CPI", "--metric-no-merge"}).groups.size(), 2U);
  EXPECT_EQ(select({"-e", "{cycles,instructions}:u", "-M", "IPC"}).groups.size(), 2U);
}

TEST_F(Metrics, BadOnesAreErrorsThatNameTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"IPX", "unknown metric 'IPX': did you mean 'IPC'?"},
      {"IPC,", "unknown metric ''"},
      {"m=cs/fualts", "did you mean 'faults'?"},
      {"m=(cs", "\n     ^ expected ')'"},
      {"m=cs cs", "expected an operator"},
      {"m=cs*", "expected an event"},
      {"m=1.2.3*cs", "not a number"},
      {"m='cs", "never closed"},
      {"m=cs if cs", "expected 'else'"},
      {"m=min(cs)", "expected ','"},
      {"m=sqrt(cs)", "the functions are"},
      {"m=cs*#smt", "unknown constant '#smt'"},
      {"m=m+cs", "unknown event 'm'"},
      {"m=1+2", "names no event"},
      {"=SUM(A1)=cs", "cannot name a metric"},
      {"m=" + std::string(40, '(') + "cs", "nested more than 32"},
      {"m=" + std::string(5000, ' '), "at most 4096"}};
  for (const auto& [metrics, message] : cases) {
    EXPECT_NE(error_of(metrics).find(message), std::string::npos) << error_of(metrics);
  }
}

TEST_F(Metrics, HaveNoValueWithoutACountOrWhenDividingByZero) {
  const Table by_zero = table_for("IPC", {300, 0});
  EXPECT_EQ(by_zero.metrics.at(0).value, std::nullopt);
  EXPECT_EQ(diagnose_metrics(by_zero).size(), 1U);

  Table table{{row(0, 300), row(1, 100)}};
  table.rows[1].count.status = Status::not_counted;
  add_metrics(table, select({"-M", "IPC"}).metrics);
  EXPECT_EQ(table.metrics.at(0).value, std::nullopt);
}

TEST_F(Metrics, AreMarkedOnlyWhenTheCountsTookDifferentTurns) {
  for (const std::size_t other_group : {0, 1}) {
    Table table{{row(0, 300), row(1, 100)}};
    for (Row& multiplexed : table.rows) multiplexed.count.running_ns = 50;
    table.rows[1].kernel_group = other_group;
    add_metrics(table, select({"-M", "IPC"}).metrics);
    const std::string csv = report::csv_report({.separator = ","})->total({.table = table});
    EXPECT_EQ(csv.substr(0, csv.find('\n')),
              other_group == 0 ? "300,,,50,50.00,3.000,IPC" : "300,,,50,50.00,3.000,IPC (approx)");
  }
}

TEST_F(Metrics, ASmallValueIsNeverShownAsZero) {
  const Result result{.table = table_for("m=cs/task-clock", {3, 2'000'000'000})};
  EXPECT_NE(report::csv_report({.separator = ","})->total(result).find(",0.00000000150,m"),
            std::string::npos);
  EXPECT_NE(report::json_report({})->total(result).find("\"0.00000000150\""), std::string::npos);
}

TEST_F(Metrics, MetricOnlyGivesAColumnEachAndALineForEachPlace) {
  Table table{{row(0, 300, "S0"), row(1, 100, "S0"), row(0, 0, "S1"), row(1, 50, "S1")}};
  add_metrics(table, select({"-M", "IPC,CPI"}).metrics);
  const report::Layout layout{
      .aggregation = Aggregation::socket, .metric_only = true, .separator = ","};

  const auto csv = report::csv_report(layout);
  EXPECT_EQ(csv->interval(table, 1'000'000'000),
            "time,socket,cpus,IPC,CPI\n1.000000000,S0,1,3.000,0.333\n1.000000000,S1,1,0.000,\n");
  EXPECT_TRUE(csv->interval(table, 2'000'000'000).starts_with("2.000000000,S0"));
  EXPECT_EQ(report::json_report(layout)->total({.table = table}),
            R"({"socket" : "S0", "aggregate-number" : 1, "IPC" : "3.000000", "CPI" : "0.333333"})"
            "\n"
            R"({"socket" : "S1", "aggregate-number" : 1, "IPC" : "0.000000", "CPI" : null})"
            "\n");
  EXPECT_NE(report::text_report(layout)->total({.table = table}).find("0.000               n/a\n"),
            std::string::npos);
}

TEST_F(Metrics, DerivedColumnsKeepTheirPlaceAndUnitUnderMetricOnly) {
  for (const std::uint64_t clock_ns : {0, 1'000'000}) {
    Table table{{row(0, clock_ns), row(1, 5000)}, 2'000'000};
    table.rows[0].role = Role::clock;
    table.rows[1].key.name = "faults";
    add_steady_derived_columns(table);
    EXPECT_EQ(report::csv_report({.metric_only = true, .separator = ","})->total({.table = table}),
              std::string("CPUs utilized,faults/sec\n") +
                  (clock_ns == 0 ? "0.000,\n" : "0.500,5000000.000\n"));
  }
}

}  // namespace
}  // namespace forge_stat::metrics
