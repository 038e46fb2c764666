#include <gtest/gtest.h>

#include "base/file.hpp"
#include "forge_stat/error.hpp"
#include "report/json.hpp"
#include "report/saved/saved_result.hpp"
#include "result/codes.hpp"

namespace forge_stat::report {
namespace {

std::string fixture(const std::string& name) {
  return read_file(FORGE_STAT_SOURCE_DIR "/tests/command/fixtures/" + name).value();
}

TEST(SavedResult, TheFirstReleasesFilesOpenWhole) {
  for (const char* name : {"export-v1.json", "compare-v1.json"}) {
    const std::string text = fixture(name);
    nlohmann::json again = nlohmann::json::parse(export_json(parse_saved_result(text)));
    // These keys came later.
    again.erase("diagnostics");
    for (const char* key : {"name", "parameters"}) {
      if (!again.contains("commands")) break;
      for (nlohmann::json& command : again["commands"]) command.erase(key);
    }
    for (const char* key : {"unit", "pmu", "parent", "level", "over_threshold"}) {
      if (!again.contains("metrics")) break;
      for (nlohmann::json& metric : again["metrics"]) metric.erase(key);
    }
    EXPECT_EQ(nlohmann::json::diff(nlohmann::json::parse(text), again), nlohmann::json::array())
        << name;
  }
}

TEST(SavedResult, GivesTypedRowsAndEachCommandItsOwn) {
  const Result one = parse_saved_result(fixture("export-v1.json"));
  ASSERT_EQ(one.table.rows.size(), 4U);
  EXPECT_EQ(one.table.rows[0].key.tool, Tool::user_time);
  EXPECT_EQ(one.table.rows[0].count.value, 19'968'000U);
  EXPECT_EQ(one.table.rows[2].count.status, Status::not_supported);
  EXPECT_EQ(one.table.rows[2].reason, "this kernel has no such event");

  const Result several = parse_saved_result(fixture("compare-v1.json"));
  ASSERT_EQ(several.commands.size(), 2U);
  EXPECT_TRUE(several.table.rows.empty());
  EXPECT_EQ(
      several.commands[1].table.rows.at(0).amount() - several.commands[0].table.rows.at(0).amount(),
      100'000);
}

TEST(SavedResult, KeepsKeysScopesDiagnosticsAndLargeCounts) {
  constexpr std::uint64_t kLarge = UINT64_MAX - 2;
  Result result{.scope = {.cpus = CpuSet({0, 1, 2, 8}),
                          .no_inherit = true,
                          .delay_ms = 50,
                          .timeout_ms = 9,
                          .interval_ms = 100,
                          .interval_count = 3,
                          .limited_runs = 2,
                          .runs = 5},
                .diagnostics = {kMultiplexed({"cycles"}), kUnscaled()}};
  result.table.rows.push_back(
      {.key = {"cycles:u", "cpu_atom"}, .count = {.value = kLarge}, .runs = {kLarge}});

  const Result read = parse_saved_result(export_json(result));
  EXPECT_EQ(read.scope, result.scope);
  EXPECT_EQ(read.table.rows.at(0).key.name, "cycles:u");
  EXPECT_EQ(read.table.rows.at(0).key.pmu, "cpu_atom");
  EXPECT_EQ(read.table.rows.at(0).count.value, kLarge);
  ASSERT_EQ(read.diagnostics.size(), 2U);
  EXPECT_EQ(read.diagnostics[0].code, "multiplexed");
  EXPECT_EQ(read.diagnostics[0].message(), result.diagnostics[0].message());
  EXPECT_TRUE(read.diagnostics[0].is_warning());
  EXPECT_FALSE(read.diagnostics[1].is_warning());
}

TEST(SavedResult, AScopeThatWeDoNotKnowEqualsNoneThatWeDo) {
  const std::vector<std::string> flags{"-p", "--some-later-flag"};
  EXPECT_NE(Scope::from_flags(flags), Scope{.processes = true});
  EXPECT_EQ(Scope::from_flags(flags).flags(), flags);
  EXPECT_EQ(Scope::from_flags({"-p"}), Scope{.processes = true});
}

TEST(SavedResult, AnEditedFileOpensUnlessAMeasurementIsDamaged) {
  nlohmann::json file = nlohmann::json::parse(fixture("compare-v1.json"));
  file["commands"].erase(1);
  file["notes"] = "from another run";
  file["elapsed_ns"] = file["counts"][0]["raw"] = 1.5;
  EXPECT_EQ(parse_saved_result(file.dump()).commands.size(), 1U);

  file["counts"] = nlohmann::json::array();
  EXPECT_EQ(parse_saved_result(file.dump()).commands.at(0).table.metrics.at(0).value, 0.5);
  file["exit_status"] = nullptr;
  EXPECT_THROW(parse_saved_result(file.dump()), Error);
}

TEST(SavedResult, KeepsATreeOfMetrics) {
  Result result;
  result.table.rows.push_back({.key = {"slots"}, .aggregate = {"S1"}, .runs = {8}});
  result.table.add(
      {{.name = "backend", .row = 0}, {.name = "memory", .row = 0, .parent = "backend"}});
  const std::vector<Metric> read = parse_saved_result(export_json(result)).table.metrics;
  ASSERT_EQ(read.size(), 2U);
  EXPECT_EQ(read[0].parent, "");
  EXPECT_EQ(read[1].parent, "backend");
  EXPECT_EQ(read[1].id, "S1");
}

TEST(SavedResult, EscapesWhatATerminalWouldActOnAndNothingElse) {
  const std::string text = export_json({.command = {"é\x7f\xc2\x9b\xff"}});
  EXPECT_NE(text.find("\"é\\u007f\\u009b\xef\xbf\xbd\""), std::string::npos) << text;
}

TEST(JsonWriter, WritesInPiecesWhatWouldBeWrittenWhole) {
  const auto item = [](std::size_t index) -> Json {
    return {{"index", static_cast<double>(index)}, {"name", "a\n\x7f\xff"}, {"in", {1, 2}}};
  };
  Json whole{{"first", 1.5}, {"part", {{"long", Json::array()}, {"none", Json::array()}}}};
  for (std::size_t index = 0; index < 2000; ++index) whole["part"]["long"].push_back(item(index));

  std::string text;
  std::size_t pieces = 0;
  JsonWriter writer([&](std::string_view piece) {
    text += piece;
    ++pieces;
  });
  const LongLists lists{{"long", 2000, item}, {"none", 0, item}};
  writer.open_object();
  writer.add("first", 1.5, lists);
  writer.open_object("part");
  writer.add("long", {}, lists);
  writer.add("none", {}, lists);
  writer.close();
  writer.close();
  EXPECT_TRUE(text == json_text(whole) + '\n');
  EXPECT_GT(pieces, 2U);
}

}  // namespace
}  // namespace forge_stat::report
