#include "tables/installer.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/file.hpp"
#include "support/mentions.hpp"
#include "tables/tables.hpp"
#include "tables/writing.hpp"

namespace forge_stat::tables {
namespace {

using testing::ElementsAre;

std::string one_event(int code) {
  return fmt::format(R"([{{"EventName": "e", "EventCode": "{}"}}])", code);
}

class Importing : public testing::Test {
 protected:
  Importing() {
    const std::string arch = "linux/tools/perf/pmu-events/arch/";
    folder.write(arch + "x86/mapfile.csv",
                 "Family-model,Version,Filename,EventType\nGenuineIntel-6-8F,v1,lake,core\n"
                 "AuthenticAMD-25-[[:xdigit:]]+,v1,zen,core\n");
    folder.write(arch + "x86/lake/old.json", one_event(1));
    folder.write(arch + "x86/zen/all.json", one_event(2));
    folder.write(arch + "arm64/mapfile.csv", "0x00000000410fd070,v1,arm/big,core\n");
    folder.write(arch + "arm64/common.json", one_event(3));
    folder.write(arch + "arm64/arm/big/all.json", R"([{"ArchStdEvent": "e"}])");
    folder.write(arch + "arm64/maker/board/sys/all.json", one_event(4));
    folder.write("perf/mapfile.csv",
                 "GenuineIntel-6-8F,v2,lake,core\nGenuineIntel-6-C5,v1,next,core\n");
    folder.write("perf/lake/new.json", one_event(5));
    folder.write("perf/next/all.json", one_event(6));
  }

  std::vector<ImportSummary> import(std::string_view source) {
    return install(ImportedFiles::from_folder(folder / source), std::string(source), destination);
  }

  // "FOLDER=TERMS" for each event that is installed.
  std::vector<std::string> installed() {
    std::vector<std::string> found;
    for (const Architecture architecture : kArchitectures) {
      auto folders = model_folders(destination, architecture);
      for (auto& more : system_folders(destination, architecture)) folders.push_back(more);
      for (const std::string& each : folders) {
        for (const TableEvent& event : Table(destination, architecture, {each}).events()) {
          found.push_back(each + "=" + event.terms.substr(event.terms.size() - 1));
        }
      }
    }
    return found;
  }

  TempFolder folder;
  std::string destination = folder / "data/forge-stat/tables";
};

TEST_F(Importing, TakesAKernelTreeOrAnyFolderOnTheWayToItsTables) {
  for (const char* source : {"linux", "linux/tools/perf", "linux/tools/perf/pmu-events/arch"}) {
    const auto summaries = import(source);
    ASSERT_EQ(summaries.size(), 2U);
    EXPECT_EQ(summaries[0].models, 2U);
    EXPECT_EQ(summaries[1].events, 2U);
    EXPECT_THAT(installed(), ElementsAre("lake=1", "zen=2", "arm/big=3", "maker/board/sys=4"));
  }
}

TEST_F(Importing, IntelsTablesReplaceTheirModelsAndKeepTheOthers) {
  import("linux");
  EXPECT_EQ(import("perf").at(0).kept_models, 1U);
  EXPECT_THAT(installed(),
              ElementsAre("lake=5", "next=6", "zen=2", "arm/big=3", "maker/board/sys=4"));
  EXPECT_EQ(read_mapfile(destination, Architecture::x86).at(0).version, "v2");
}

TEST_F(Importing, ADamagedSourceChangesNothingAndIsNamedInTheError) {
  import("linux");
  const auto before = installed();
  folder.write("perf/next/all.json", "[\n{]");
  EXPECT_TRUE(error_of([&] { import("perf"); }).starts_with("perf/next/all.json:2:2: "));
  folder.write("perf/mapfile.csv", "GenuineIntel-6-[,v2,lake,core\n");
  EXPECT_TRUE(error_of([&] { import("perf"); }).starts_with("perf/mapfile.csv:1:1: "));
  folder.write("perf/mapfile.csv", "GenuineIntel-6-8F,v2,absent,core\n");
  EXPECT_TRUE(mentions(error_of([&] { import("perf"); }), "cannot read 'perf/absent'"));
  folder.write("perf/mapfile.csv", "GenuineIntel-6-8F,V1,/SPR/events/x_core.json,core,,,\n");
  EXPECT_TRUE(mentions(error_of([&] { import("perf"); }), "create_perf_json.py"));
  EXPECT_EQ(installed(), before);
  EXPECT_THAT(list_folder_or_empty(folder / "data/forge-stat"),
              ElementsAre("tables", "tables.lock"));
}

TEST_F(Importing, RepairsDamagedTablesAndRemovesAnAbandonedDraft) {
  folder.write("data/forge-stat/tables/x86/mapfile.csv", "damaged");
  folder.write("data/forge-stat/tables.draft/x86/lake/left.json", one_event(9));
  import("perf");
  EXPECT_THAT(installed(), ElementsAre("lake=5", "next=6"));
}

TEST_F(Importing, NoMembersNameLeadsOutOfTheFolder) {
  ImportedFiles files;
  files.add("./x86/mapfile.csv", "GenuineIntel-6-8F,v1,lake,core\n");
  files.add("/x86/lake/all.json", one_event(7));
  for (const std::string& name : {std::string("x86/../../../out.json"), std::string("../out.json"),
                                  folder / "out.json", std::string("x86/lake/._all.json")}) {
    files.add(name, "not JSON");
  }
  install(files, "archive", destination);
  EXPECT_THAT(installed(), ElementsAre("lake=7"));
  EXPECT_THAT(list_folder_or_empty(folder.path()), ElementsAre("data", "linux", "perf"));
  EXPECT_THAT(list_folder_or_empty(folder / "data"), ElementsAre("forge-stat"));
  EXPECT_THAT(list_folder_or_empty(destination), ElementsAre("x86"));
}

}  // namespace
}  // namespace forge_stat::tables
