#include <unistd.h>

#include "command/driver.hpp"

namespace forge_stat {
namespace {

class ImportTables : public CommandTest {
 protected:
  ImportTables() {
    const std::string x86 = "linux/tools/perf/pmu-events/arch/x86/";
    folder.write(x86 + "mapfile.csv", "GenuineIntel-6-8F,v1,lake,core\n");
    folder.write(x86 + "lake/all.json", R"([{"EventName": "MADE_UP.EVENT", "Unit": "absent"}])");
    folder.write("linux/package.json", "not a table");
  }

  Finished run(const Words& arguments, const char* cpu = "PERF_CPUID=GenuineIntel-6-8F-4") {
    Program program = stat_program(arguments);
    program.folder = folder.path();
    program.environment = {"XDG_DATA_HOME=" + folder / "data", "FORGE_STAT_TABLES", cpu};
    return run_program(program);
  }

  void shell(const std::string& script) {
    ASSERT_EQ(run_program({.argv = {"sh", "-c", script}, .folder = folder.path()}).status, 0);
  }

  void expect_refusal(const char* path, const char* cause) {
    const Finished finished = run({"--import-tables", path});
    EXPECT_EQ(finished.status, kOwnFailure);
    EXPECT_TRUE(mentions(finished.err, cause));
    EXPECT_FALSE(file_exists(folder / "data/forge-stat/tables"));
  }
};

TEST_F(ImportTables, MakesATarballsNamesKnownToRunsAndToCheck) {
  shell("tar czf linux.tar.gz linux");
  const Words counting = words_of("-x, -e made_up.event,duration_time true");
  EXPECT_TRUE(mentions(run(counting).err, "unknown event"));
  const Finished imported = run({"--import-tables", "linux.tar.gz"});
  EXPECT_EQ(imported.status, 0) << imported.err;
  EXPECT_TRUE(mentions(imported.out, "has the table lake"));
  EXPECT_TRUE(mentions(run(counting).err, "<not supported>,,made_up.event"));
  const Words checking{"check", "foreign-leader"};
  EXPECT_TRUE(mentions(run(checking).out, "matches GenuineIntel-6-8F-4, with 1 events"));
  EXPECT_TRUE(
      mentions(run(checking, "PERF_CPUID=Other-1-2-3").out, "is for this CPU, Other-1-2-3"));
}

TEST_F(ImportTables, RefusesWhatIsNotWhole) {
  shell("tar cf whole.tar linux && gzip <whole.tar | head -c 200 >cut.tar.gz && mkdir empty");
  expect_refusal("cut.tar.gz", "cut short");
  expect_refusal("linux/package.json", "neither a folder nor a tarball");
  expect_refusal("empty", "holds no tables");
  expect_refusal("absent", "No such file");
  EXPECT_TRUE(mentions(run({"--import-tables", "linux", "true"}).err, "stands alone"));
}

TEST_F(ImportTables, MakesNoLinkThatATarballHolds) {
  folder.write("outside/kept.json", "[]");
  shell(
      "mkdir -p x86 && ln -s ../outside x86/link && tar cf links.tar x86 && "
      "tar rf links.tar -C linux/tools/perf/pmu-events/arch x86 && "
      "tar rf links.tar --transform 's,^linux/package,x86/link/kept,' linux/package.json");
  EXPECT_EQ(run({"--import-tables", "links.tar"}).status, 0);
  EXPECT_EQ(read_file(folder / "outside/kept.json"), "[]");
  char target = 0;
  EXPECT_EQ(readlink((folder / "data/forge-stat/tables/x86/link").c_str(), &target, 1), -1);
}

}  // namespace
}  // namespace forge_stat
