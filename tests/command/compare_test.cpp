// compare, --baseline, --warmup and --no-multiplex, on the real kernel.

#include <fcntl.h>

#include <array>
#include <csignal>
#include <nlohmann/json.hpp>

#include "command/driver.hpp"

namespace forge_stat {
namespace {

using Document = nlohmann::json;

class Comparing : public CommandTest {
 protected:
  Program in_folder(const Words& arguments) {
    Program program = stat_program(arguments);
    program.folder = folder / "";
    return program;
  }

  Finished stat(const Words& arguments) { return run_program(in_folder(arguments)); }

  Program comparison(std::string_view options, const Words& commands) {
    return in_folder(words_of("compare --export-json out.json") + words_of(options) + commands);
  }

  Finished compare(std::string_view options, const Words& commands) {
    return run_program(comparison(options, commands));
  }

  // 1,000 hits against 1,100.
  Program tenth_more(const std::string& options) {
    return comparison("-e " + oracle.event + " " + options,
                      {workload_line(oracle.times(1000)), workload_line(oracle.times(1100))});
  }

  Finished against_baseline(const std::string& options, int hits) {
    return stat(words_of("--baseline base.json -e " + oracle.event + " " + options) +
                workload("say ran" + oracle.times(hits)));
  }

  void record_baseline(int runs = 3) {
    const std::string options =
        fmt::format("--export-json base.json -r {} -e {}", runs, oracle.event);
    ASSERT_EQ(stat(words_of(options) + workload(oracle.times(1000))).status, 0);
  }

  std::string file(const std::string& name) { return read_file(folder / name).value_or("missing"); }
  Document exported() { return Document::parse(file("out.json")); }

  // What a program with a terminal for its output shows there.
  static std::string on_terminal(Program program) {
    const Fd master(posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
    unlockpt(master.get());
    const Fd terminal(open(ptsname(master.get()), O_RDWR | O_NOCTTY | O_CLOEXEC));
    program.before_exec = [&] {
      dup2(terminal.get(), STDOUT_FILENO);
      dup2(terminal.get(), STDERR_FILENO);
    };
    EXPECT_EQ(run_program(program).status, 0);
    std::string shown;
    std::array<char, 4096> block{};
    for (ssize_t got = 0; (got = read(master.get(), block.data(), block.size())) > 0;) {
      shown.append(block.data(), got);
    }
    return shown;
  }

  const Oracle oracle = Oracle::of();
};

TEST_F(Comparing, AThousandAgainstElevenHundredIsTenPercentMore) {
  const Finished finished = run_program(tenth_more("-r 3 --export-markdown out.md"));
  EXPECT_EQ(finished.status, 0) << finished.err;
  EXPECT_TRUE(mentions(finished.out, "+10.0%  +10.0% … +10.0%  more"));
  EXPECT_TRUE(mentions(file("out.md"), "| +10.0% | +10.0% … +10.0% | more |"));
  const Document document = exported();
  EXPECT_EQ(document["comparison"],
            Document::array({{{"command", workload_line(oracle.times(1100))},
                              {"command_index", 1},
                              {"name", workload_line(oracle.times(1100))},
                              {"event", oracle.event},
                              {"baseline_mean", 1000},
                              {"mean", 1100},
                              {"change", 0.1},
                              {"ci_low", 0.1},
                              {"ci_high", 0.1},
                              {"verdict", "more"}}}));
  EXPECT_EQ(document["counts"][0]["runs"].dump(), "[1000,1000,1000]");
  EXPECT_EQ(document["counts"][1]["runs"].dump(), "[1100,1100,1100]");
}

TEST_F(Comparing, ComparesMetricsAndKeepsUnsupportedRows) {
  const Finished finished = run_program(
      tenth_more(fmt::format("-r 2 -e {} -M inverse=1100/\"{}\"", kUnsupported, oracle.event)));
  EXPECT_TRUE(mentions(finished.out, kNotSupported));
  const Document rows = exported()["comparison"];
  ASSERT_EQ(rows.size(), 3U) << finished.err;
  EXPECT_EQ(rows[1]["change"], nullptr);
  EXPECT_EQ(rows[1]["verdict"], "unclear");
  EXPECT_EQ(rows[2]["event"], "inverse");
  EXPECT_NEAR(rows[2]["change"], -1.0 / 11, 1e-12);
  EXPECT_EQ(rows[2]["verdict"], "less");
}

TEST_F(Comparing, InterleavesTheRunsWithTheirHooksAfterTheWarmUp) {
  const Finished finished = compare("-r 4 --warmup 1 --shell -e duration_time",
                                    {"--pre", "printf '(' >>log", "--post", "printf ')' >>log",
                                     "printf A >>log", "printf B >>log"});
  EXPECT_EQ(finished.status, 0) << finished.err;
  EXPECT_EQ(file("log"),
            "(A)(B)"
            "(A)(B)(B)(A)(B)(A)(A)(B)");
  EXPECT_EQ(exported()["counts"][0]["runs"].size(), 4U);
}

TEST_F(Comparing, ADriftThatWouldShowInSequenceIsNoDifference) {
  folder.write("n", "1000");
  const std::string command =
      "read n <n; echo $((n + 20)) >n; exec " + workload_line(oracle.step + " $n");
  EXPECT_EQ(compare("-r 6 --shell -e " + oracle.event, {command, command}).status, 0);
  EXPECT_EQ(trim(file("n")), "1240");
  EXPECT_EQ(exported()["comparison"][0]["change"], 0);
}

TEST_F(Comparing, SplitsWordsAsAShellDoesAndExpandsNothing) {
  const std::string words = R"( 'a  b'"c\"\d" '' e\ f g#h #i)";
  const Finished finished =
      compare("-r 1 --show-output -o report", {"printf '[%s]'" + words, "printf %s $HOME|x"});
  EXPECT_EQ(finished.out,
            run_program({.argv = {"sh", "-c", "printf '[%s]'" + words}}).out + "$HOME|x");
  EXPECT_TRUE(mentions(finished.err, "add --shell"));
}

TEST_F(Comparing, HidesOutputAndGivesNoInput) {
  const Finished finished = run_program(
      comparison("-r 2 --shell -o report", {"echo out; echo err >&2", "cat >>read"}), "typed");
  EXPECT_EQ(finished.out + file("read"), "");
  EXPECT_EQ(lines_of(finished.err).size(), 1U);
  EXPECT_TRUE(mentions(finished.err, "use --command-input"));
  EXPECT_TRUE(mentions(file("report"), "duration_time"));
}

TEST_F(Comparing, ChoosesWholePairsOfRoundsWithinTheBudget) {
  const auto rounds = [&](const std::string& budget) {
    compare("-e duration_time --time-budget " + budget, {"sleep 0.01", "sleep 0.01"});
    return exported()["counts"][1]["runs"].size();
  };
  EXPECT_EQ(rounds("0"), 4U);
  const std::size_t made = rounds("0.4");
  EXPECT_LE(made, 20U);
  EXPECT_EQ(made % 2, 0U);
}

TEST_F(Comparing, AFailingCommandStopsItAndIsNamed) {
  const Finished at_once = compare("-r 3", {"true", "sh -c 'exit 7'"});
  EXPECT_EQ(at_once.status, 7);
  EXPECT_TRUE(mentions(at_once.err, "command 2, 'sh -c 'exit 7'', failed with status 7 in run 1"));
  EXPECT_EQ(at_once.out + file("out.json"), "missing");

  const Finished later = compare("-r 9 --shell --fail-if duration_time>1%",
                                 {"true", "printf x >>log; [ $(wc -c <log) -lt 3 ] || exit 9"});
  EXPECT_EQ(later.status, 9);
  EXPECT_TRUE(mentions(later.out, "(2 runs, the baseline)"));
  EXPECT_FALSE(exported().contains("gates"));

  EXPECT_EQ(compare("--shell --pre false", {"true", "true"}).status, kOwnFailure);
  EXPECT_EQ(compare("", {"touch ran", "no-such-program"}).status, 127);
  EXPECT_EQ(file("ran"), "missing");
}

TEST_F(Comparing, CtrlCReportsTheWholeRounds) {
  RunningProgram running(comparison("-r 0 --shell --show-output",
                                    {"true", "printf x >>log; [ $(wc -c <log) -lt 3 ] || exec " +
                                                 workload_line("say waiting sleep 60000")}));
  EXPECT_EQ(running.read_line(), "waiting");
  running.signal_group(SIGINT);
  const Finished finished = running.wait();
  EXPECT_EQ(finished.status, 128 + SIGINT);
  EXPECT_TRUE(mentions(finished.out, "true  (2 runs, the baseline)"));
  EXPECT_TRUE(mentions(finished.err, "interrupted in run 3"));
  EXPECT_EQ(exported()["counts"][0]["runs"].size(), 2U);
}

TEST_F(Comparing, CtrlCInTheFirstRoundReportsTheCommandsThatRan) {
  RunningProgram waiting(
      comparison("-r 5 --show-output -e " + oracle.event,
                 {workload_line(oracle.times(1234)), workload_line("say waiting sleep 60000")}));
  EXPECT_EQ(waiting.read_line(), "waiting");
  waiting.signal(SIGINT);
  const Finished finished = waiting.wait();
  EXPECT_EQ(finished.status, 128 + SIGINT);
  EXPECT_TRUE(mentions(finished.out, "<not run>"));
  EXPECT_EQ(exported()["comparison"][0]["baseline_mean"], 1234);
}

TEST_F(Comparing, ATerminalGetsProgressAndColourUnlessThatIsRefused) {
  const auto shown = [&](const char* no_color) {
    Program program = tenth_more("-r 2");
    program.argv = program.argv + Words{"--pre", "sleep 0.11"};
    program.environment = {"TERM=xterm", no_color};
    return on_terminal(program);
  };
  const std::string coloured = shown("NO_COLOR");
  EXPECT_TRUE(mentions(coloured, "]  50%  run 2 of 2, "));
  EXPECT_TRUE(mentions(coloured, " s left"));
  EXPECT_TRUE(mentions(coloured, "\033[31m"));
  EXPECT_FALSE(mentions(shown("NO_COLOR=1"), "\033[3"));
}

TEST_F(Comparing, StandardOutputHoldsOnlyTheExportThatAsksForIt) {
  const Finished finished = run_program(tenth_more("-r 2 --export-json -"));
  EXPECT_EQ(Document::parse(finished.out)["comparison"][0]["change"], 0.1);
  EXPECT_TRUE(mentions(finished.err, "+10.0%"));
}

TEST_F(Comparing, RefusesBadUsageBeforeAnythingRuns) {
  const std::string ran = "echo ran";
  for (const auto& [arguments, cause] : std::vector<std::pair<Words, std::string>>{
           {{ran}, "two or more"},
           {{ran, " "}, "command 2 is empty"},
           {{ran, "echo 'a"}, "not closed"},
           {{"-r2", "--time-budget=1", ran, ran}, "exclude each other"},
           {{"--shell", "bash", ran, ran}, "--shell=bash"},
           {{"-r0", "--fail-if=max_rss>1%", ran, ran}, "-r 0"},
           {{"--margin=-1", ran, ran}, "percentage"},
           {{"--baseline=b", ran, ran}, "cannot read the baseline"},
           {{"--export-markdown=./out.json", ran, ran}, "same file"},
           {{"--export-markdown=no/out.md", ran, ran}, "no/out.md"},
           {{"--fail-if=cylces>1%", ran, ran}, "not among the events"},
           {{"--strict", "-e", kUnsupported, ran, ran}, "--strict"}}) {
    expect_refused(compare("--show-output", arguments), cause);
  }
}

TEST_F(Comparing, TheGateAndTheMarginApply) {
  EXPECT_EQ(run_program(tenth_more("-r 2 --fail-if " + oracle.event + ">+9.9%")).status, 1);
  EXPECT_EQ(exported()["gates"][0]["outcome"], "failed");
  EXPECT_EQ(run_program(tenth_more("-r 2 --margin 10 --fail-if " + oracle.event + ">+10%")).status,
            0);
  EXPECT_EQ(exported()["comparison"][0]["verdict"], "same");
}

TEST_F(Comparing, TheGateExitsWithOnePastTheLimitAndZeroShortOfIt) {
  record_baseline();
  const std::string gate = "-r 3 --export-json out.json --fail-if " + oracle.event + ">+2%";
  const Finished worse = against_baseline(gate, 1100);
  EXPECT_EQ(worse.status, 1);
  EXPECT_TRUE(mentions(worse.err, "failed: '" + oracle.event + "' is +10.0%"));
  EXPECT_FALSE(mentions(worse.err, "warning"));
  EXPECT_EQ(exported()["exit_status"], 1);
  EXPECT_EQ(exported()["comparison"][0]["change"], 0.1);
  EXPECT_EQ(against_baseline(gate, 1020).status, 0);
  EXPECT_EQ(against_baseline("-r 3", 2000).status, 0);
}

TEST_F(Comparing, AStraddlingIntervalIsDecidedByTheMeanWithAWarning) {
  record_baseline();
  for (const auto& [limit, status] : {std::pair("5%", 1), std::pair("15%", 0)}) {
    folder.write("n", "900");
    const Finished finished =
        stat(words_of(fmt::format("-r 3 --baseline base.json -e {0} --fail-if {0}>{1} sh -c",
                                  oracle.event, limit)) +
             Words{"read n <n; echo $((n + 200)) >n; exec " + workload_line(oracle.step + " $n")});
    EXPECT_EQ(finished.status, status) << finished.err;
    EXPECT_TRUE(mentions(finished.err, "warning: the interval straddles"));
    EXPECT_TRUE(mentions(finished.err, "more runs"));
  }
}

TEST_F(Comparing, TheGateNeverPassesForLackOfData) {
  const std::string gate = " --fail-if " + oracle.event + ">+2%";
  record_baseline(1);
  expect_refused(against_baseline("-r 3" + gate, 1000), "the baseline has one run");
  record_baseline();
  expect_refused(against_baseline(gate, 1000), "one run gives no interval");
  expect_refused(against_baseline("-r 3 -e user_time --fail-if user_time>2%", 1000),
                 "the baseline has no");
  expect_refused(against_baseline(fmt::format("-r 3 -e {0} --fail-if {0}>2%", kUnsupported), 1000),
                 "not supported");

  const Finished failed =
      stat(words_of("--baseline base.json -r 3 -e " + oracle.event + gate) + workload("exit 3"));
  EXPECT_EQ(failed.status, 3);
  EXPECT_FALSE(mentions(failed.err, "-100"));
}

TEST_F(Comparing, CountingLessOfTheWorkIsNoImprovement) {
  record_baseline();
  const auto gated = [&](const std::string& flags, const std::string& steps) {
    return stat(words_of(fmt::format("-r 2 --baseline base.json -e {0} --fail-if {0}>2% {1}",
                                     oracle.event, flags)) +
                workload(steps + oracle.times(1000)));
  };
  for (const auto& [flags, steps] :
       {std::pair("--timeout 20", "sleep 60000"), std::pair("-D 60000", ""), std::pair("-i", "")}) {
    const Finished finished = gated(flags, steps);
    EXPECT_EQ(finished.status, kOwnFailure);
    EXPECT_TRUE(mentions(finished.err, fmt::format("this covers what '{}' selects", flags)));
  }
  EXPECT_EQ(gated("--timeout 60000", "").status, 0);
}

TEST_F(Comparing, AnInterruptedGateNeitherPassesNorReplacesItsBaseline) {
  record_baseline();
  const std::string before = file("base.json");
  RunningProgram running(in_folder(
      words_of(fmt::format(
          "-r 9 --baseline base.json --export-json base.json -e {0} --fail-if {0}>2% sh -c",
          oracle.event)) +
      Words{"printf x >>log; [ $(wc -c <log) -lt 3 ] && exit; trap 'exit 0' TERM; echo waiting; "
            "while sleep 0.01; do :; done"}));
  EXPECT_EQ(running.read_line(), "waiting");
  running.signal(SIGTERM);
  const Finished finished = running.wait();
  EXPECT_EQ(finished.status, 128 + SIGTERM);
  EXPECT_TRUE(mentions(finished.err, "no gate was applied"));
  EXPECT_EQ(file("base.json"), before);
}

TEST_F(Comparing, OneOutputsFailureDoesNotCostTheOthers) {
  const Finished finished =
      run_program(tenth_more("-r 2 --export-json /dev/full --export-markdown out.md"));
  EXPECT_EQ(finished.status, kOwnFailure);
  EXPECT_TRUE(mentions(finished.out, "+10.0%"));
  EXPECT_TRUE(mentions(file("out.md"), "+10.0%"));
}

TEST_F(Comparing, AWarmUpLeavesAFileOnStandardInputToTheNextRunOrElseThereIsANote) {
  folder.write("in", "text");
  const auto cat = [&](const std::string& script, const std::string& flags) {
    return run_program(in_shell(script, in_folder(words_of(flags + " -e faults cat"))));
  };
  const std::string note = "a run read from standard input";
  const Finished rewound = cat("\"$@\" <in", "--warmup 2");
  EXPECT_EQ(rewound.out, "texttexttext");
  EXPECT_FALSE(mentions(rewound.err, note));
  EXPECT_TRUE(mentions(cat("\"$@\" <in", "-r 2").err, note));
  EXPECT_TRUE(mentions(
      cat("mkfifo ready; (cat in; : >ready) | (: <ready; \"$@\")", "--warmup 1").err, note));
}

TEST_F(Comparing, WarnsOfAnotherMachineAndOtherEvents) {
  record_baseline();
  Document document = Document::parse(file("base.json"));
  document["machine"]["cpu"] = "abacus";
  document["added by a later release"] = true;
  folder.write("base.json", document.dump());
  const Finished finished = against_baseline("-r 2 -e user_time", 1000);
  EXPECT_EQ(finished.status, 0);
  EXPECT_TRUE(mentions(finished.err,
                       "warning: the machine differs from the baseline's: the CPU was 'abacus'"));
  EXPECT_TRUE(mentions(finished.err, "warning: the events differ, so 'user_time'"));
  EXPECT_EQ(rows_of(against_baseline("-r 2 -x,", 1000), 0, 1).size(), 1U);
}

TEST_F(Comparing, ABadBaselineIsRefusedBeforeAnythingRuns) {
  expect_refused(against_baseline("", 1), "cannot read the baseline 'base.json'");
  folder.write("base.json", R"({"schema": 2})");
  expect_refused(against_baseline("", 1), "newer");
  expect_refused(against_baseline("-o base.json", 1), "same file");
  EXPECT_EQ(file("base.json"), R"({"schema": 2})");
  expect_refused(run_stat("--fail-if a>1%", "say ran"), "needs --baseline");
}

TEST_F(Comparing, WarmUpRunsAreMadeAndLeftOut) {
  const Finished finished =
      stat(words_of("--warmup 2 -r 3 --export-json out.json -e faults sh -c") + Words{"printf x"});
  EXPECT_EQ(finished.out, "xxxxx");
  EXPECT_EQ(exported()["counts"][0]["runs"].size(), 3U);
  const Finished failed = run_stat("--warmup 2", "say ran exit 4");
  EXPECT_EQ(failed.status, 4);
  EXPECT_EQ(failed.out + failed.err,
            "ran\nforge-stat: warm-up run 1 failed with status 4, so nothing was counted\n");
}

// No CPU has more than 16 debug registers.
TEST_F(Comparing, NoMultiplexCountsMoreBreakpointsThanThereAreRegisters) {
  const Words options =
      words_of("--no-multiplex --export-json out.json -e " + join(Words(17, kStores), ","));
  const Finished finished = stat(options + workload("say ran store 100"));
  EXPECT_TRUE(mentions(finished.err, "(pass 2)"));
  const Document counts = exported()["counts"];
  ASSERT_EQ(counts.size(), 17U);
  for (const Document& count : counts) EXPECT_EQ(count["value"], 100);
  EXPECT_EQ(counts.back()["pass"], lines_of(finished.out).size());

  const Finished failed = stat(options + workload("say ran store 100 exit 5"));
  EXPECT_EQ(failed.status, 5);
  EXPECT_EQ(failed.out, "ran\n");
  EXPECT_EQ(exported()["counts"].back()["status"], "not_counted");
  expect_refused(run_stat("--no-multiplex -I 100", "say ran"), "excludes -I");
}

}  // namespace
}  // namespace forge_stat
