// `forge-stat check` on the fake kernel.

#include "cli/subcommands.hpp"

#include <cerrno>

#include "base/file.hpp"
#include "contract/check_output.hpp"
#include "contract/fake_harness.hpp"
#include "events/machines.hpp"
#include "forge_stat/error.hpp"

namespace forge_stat::check {
namespace {

using Words = std::vector<std::string>;
using nlohmann::json;

struct FakeCheck {
  explicit FakeCheck(fake::Machine hardware = fake::x86_machine(),
                     Roots (*write_files)(const TempFolder&) = x86_machine)
      : kernel(std::move(hardware)), harness(kernel), machine{kernel, write_files(folder)} {}

  // Gives stdout, with the message of an Error after it.
  std::string run(const Words& words) {
    std::string message;
    testing::internal::CaptureStdout();
    try {
      status = cli::check_with_harness(words, machine, harness);
    } catch (const Error& error) {
      status = -1;
      message = error.what();
    }
    return testing::internal::GetCapturedStdout() + message;
  }

  json fact(std::string_view id) {
    const json document = json::parse(run({"-j", "foreign-leader"}));
    for (const json& one : document.at("machine")) {
      if (one.at("id").get<std::string>() == id) return one;
    }
    return {};
  }

  void expect_lack(std::string_view id, std::string_view remedy) {
    const json found = fact(id);
    EXPECT_EQ(found.at("available"), false) << found;
    EXPECT_NE(found.at("remedy").get<std::string>().find(remedy), std::string::npos) << found;
  }

  TempFolder folder;
  FakeKernel kernel;
  fake::FakeHarness harness;
  kernel::Machine machine;
  int status = -1;
};

// Every rule is reported in every format, and just `ids` have the outcome.
void expect_in_each_format(const fake::Machine& hardware, int status, std::string_view outcome,
                           const Words& ids) {
  const std::pair<Words, Outcomes (*)(std::string_view)> formats[] = {
      {{}, read_text}, {{"--tap"}, read_tap}, {{"--json"}, read_json}};
  for (const auto& [words, read] : formats) {
    FakeCheck check(hardware);
    const std::string out = check.run(words);
    const Outcomes outcomes = read(out);
    EXPECT_EQ(check.status, status) << out;
    EXPECT_EQ(ids_with(outcomes), every_rule_id()) << out;
    EXPECT_EQ(ids_with(outcomes, outcome), ids) << out;
  }
}

TEST(Check, PassesEveryRuleOnASoundKernel) {
  fake::Machine complete = fake::hybrid_machine();
  complete.pmus[0].has_slots = true;
  expect_in_each_format(complete, 0, "pass", every_rule_id());
}

TEST(Check, NamesTheRuleThatAKernelBreaks) {
  fake::Machine broken = fake::x86_machine();
  broken.defect = fake::Defect::ignores_foreign_group_fd;
  expect_in_each_format(broken, 1, "fail", {"foreign-leader"});
  const std::string out = FakeCheck(broken).run({"foreign-leader", "short-buffer"});
  EXPECT_NE(out.find("expected: EBADF\n            seen:     success\n"), out.npos) << out;
  EXPECT_TRUE(
      out.ends_with("2 rules: 1 passed, 0 differed, 0 skipped, 1 failed (foreign-leader)\n"))
      << out;
}

TEST(Check, ReportsADifferenceWithoutFailing) {
  fake::Machine unusual = fake::x86_machine();
  unusual.breakpoint_slots = 6;
  expect_in_each_format(unusual, 0, "fail", {});
  EXPECT_EQ(ids_with(read_text(FakeCheck(unusual).run({})), "differs"), Words{"breakpoint-slots"});
}

TEST(Check, SkipsEverythingWhereNothingMayBeCounted) {
  fake::Machine closed = fake::x86_machine();
  closed.privileged = false;
  closed.paranoid = 3;
  expect_in_each_format(closed, 0, "skip", every_rule_id());

  FakeCheck check(closed);
  check.folder.write("proc/sys/kernel/perf_event_paranoid", "3\n");
  EXPECT_EQ(check.fact("paranoid").at("value"), 3);
  check.expect_lack("user-mode", "perf_event_paranoid=2");
  check.expect_lack("counters", "perf_event_paranoid=2");
}

TEST(Check, SaysWhatTheParanoidLevelAllows) {
  fake::Machine user = fake::x86_machine();
  user.privileged = false;
  FakeCheck check(user);
  EXPECT_EQ(check.fact("user-mode").at("available"), true);
  check.expect_lack("kernel-mode", "perf_event_paranoid=1");
  check.expect_lack("whole-cpus", "perf_event_paranoid=0");
  EXPECT_EQ(FakeCheck().fact("whole-cpus").at("available"), true);
}

TEST(Check, MeasuresHowManyCountersAreFree) {
  EXPECT_EQ(FakeCheck(fake::arm_machine(), arm_machine).fact("counters").at("detail"),
            "6 hardware events fit in a group, and cycles besides");

  fake::Machine watchdog = fake::x86_machine(4);
  watchdog.pmus[0].stolen_counters = 1;
  watchdog.pmus[0].stolen_cycle_counter = true;
  EXPECT_EQ(FakeCheck(watchdog).fact("counters").at("detail"), "3 hardware events fit in a group");
  watchdog.pmus[0].stolen_counters = 4;
  FakeCheck(watchdog).expect_lack("counters", "nmi_watchdog=0");

  fake::Machine apple = fake::arm_machine();
  apple.pmus[0].needs_exclude_guest = true;
  EXPECT_EQ(FakeCheck(apple, arm_machine).fact("counters").at("value"), 6);
  expect_in_each_format(apple, 0, "fail", {});

  FakeCheck hybrid(fake::hybrid_machine(), hybrid_machine);
  EXPECT_EQ(hybrid.fact("counters/cpu_core").at("value"), 8);
  EXPECT_EQ(hybrid.fact("counters/cpu_atom").at("value"), 6);
  EXPECT_EQ(hybrid.kernel.affinity().to_string(), "0-3");
}

TEST(Check, GivesARemedyForWhatIsMissing) {
  FakeCheck(fake::machine_without_pmu(), no_pmu_machine).expect_lack("counters", "hypervisor");

  FakeCheck check(fake::arm_machine(), arm_machine);
  EXPECT_EQ(check.fact("tracefs").at("available"), true);
  EXPECT_EQ(check.fact("background-release").at("available"), true);
  check.machine.roots.tracefs = check.folder / "nowhere";
  check.expect_lack("tracefs", "mount");
  check.folder.write("proc/sys/kernel/perf_user_access", "0\n");
  check.expect_lack("user-space-reads", "perf_user_access=1");
  check.harness.io_uring_errno = ECANCELED;
  check.expect_lack("background-release", "seccomp");
  check.harness.io_uring_errno = EPERM;
  check.folder.write("proc/sys/kernel/io_uring_disabled", "2\n");
  check.expect_lack("background-release", "io_uring_disabled=0");
}

TEST(Check, KeepsTheMachinesTextFromForgingAResult) {
  FakeCheck check;
  check.folder.write("proc/sys/kernel/osrelease", "6.1\"\nnot ok 1 forged\n");
  EXPECT_EQ(read_tap(check.run({"--tap", "group-read"})), (Outcomes{{"group-read", "pass"}}));
  EXPECT_EQ(check.fact("kernel").at("detail"), "6.1\"\nnot ok 1 forged");
}

TEST(Check, SelectsRulesAndSavesThem) {
  FakeCheck check;
  const std::string file = check.folder / "check.json";
  const Outcomes shown = read_tap(check.run({"RESET", "--tap", "*-buffer", "--export-json", file}));
  EXPECT_EQ(ids_with(shown), (Words{"short-buffer", "reset-keeps-times", "reset-keeps-children"}));
  EXPECT_EQ(read_json(read_file(file).value_or("")), shown);
  EXPECT_EQ(read_json(check.run({"--export-json", "-", "reset", "buffer"})), shown);
  EXPECT_EQ(check.run({"--names", "reset"}), "reset-keeps-times\nreset-keeps-children\n");
}

TEST(Check, RefusesBadUsageBeforeTryingAnything) {
  const std::pair<Words, std::string_view> cases[] = {
      {{"reset", "group-raed"}, "did you mean 'group-read'"},
      {{"--tap", "-j"}, "cannot share stdout"},
      {{"--tapp"}, "--tapp"},
      {{"--export-json", "/proc/no/such"}, "/proc/no/such"},
  };
  for (const auto& [words, message] : cases) {
    FakeCheck check;
    const std::string out = check.run(words);
    EXPECT_EQ(check.status, -1);
    EXPECT_NE(out.find(message), out.npos) << out;
    EXPECT_TRUE(check.kernel.opens().empty());
  }
}

TEST(Check, HasEveryRuleInItsDocumentation) {
  const std::string page = read_file(FORGE_STAT_SOURCE_DIR "/docs/check.md").value_or("");
  for (const Rule& rule : all_rules()) {
    EXPECT_NE(page.find(fmt::format("| `{}` |", rule.id)), page.npos) << rule.id;
  }
}

}  // namespace
}  // namespace forge_stat::check
