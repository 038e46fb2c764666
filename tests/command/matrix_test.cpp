// Every shape of group in every mode. Each mode surrounds the same known work with other work, in
// time or in other tasks, that must not be counted.

#include <algorithm>
#include <functional>

#include "command/driver.hpp"

namespace forge_stat {
namespace {

constexpr int kCalls = 250;
constexpr int kOutsideCalls = 77;
constexpr double kUserMs = 140;
constexpr double kSystemMs = 70;

struct Cell {
  std::string options;
  std::string work;     // The steps to count.
  std::string outside;  // The steps to leave out.

  [[nodiscard]] std::string inside(std::string_view reading = "usage") const {
    return fmt::format("{0} {1} {0}", reading, work);
  }
};

// Upper bounds, for a mode that also counts whatever else runs on the machine.
struct Company {
  double calls = 0;
  double cpus = 0;
};

struct Measured {
  CsvRows rows;
  std::string out;  // Has the workload's own readings, before and after each run of the work.
  std::optional<Company> company;
};

Measured measured(const Finished& finished, std::size_t before = 0, std::size_t after = 0) {
  return {rows_of(finished, before, after), finished.out};
}

Measured plain(const Cell& cell) {
  const Words options = words_of(cell.options) + Words{"--pre", workload_line(cell.outside)};
  return measured(run_program(stat_program(options + workload(cell.inside()))));
}

Measured repeated(const Cell& cell) {
  const Words options =
      words_of(cell.options + " -r 2") + Words{"--post", workload_line(cell.outside)};
  return measured(run_program(stat_program(options + workload(cell.inside()))), 0, 1);
}

Measured all_cpus(const Cell& cell) {
  const std::uint64_t before = getppid_calls_everywhere();
  Measured result = plain({cell.options + " -a", cell.work, cell.outside});
  result.company = {static_cast<double>(getppid_calls_everywhere() - before - kOutsideCalls),
                    static_cast<double>(sysconf(_SC_NPROCESSORS_ONLN))};
  return result;
}

// The work is a live child's, and the sum of the intervals is what is judged.
Measured intervals(const Cell& cell) {
  const Finished finished =
      run_stat(cell.options + " -I 30", "children 1 [ " + cell.inside() + " ]");
  const CsvRows rows = rows_of(finished, 1);
  CsvRows sums;
  for (const CsvRow& row : rows) {
    const auto sum = std::find_if(sums.begin(), sums.end(),
                                  [&](const CsvRow& known) { return known.event == row.event; });
    if (sum == sums.end()) {
      sums.push_back(row);
    } else if (row.value != kNotSupported) {
      sum->value = fmt::format("{}", sum->count() + row.count());
    }
  }
  return {sums, finished.out};
}

// A loaded machine may not finish the early work within the delay, so the delay grows until it has.
Measured delayed(const Cell& cell) {
  for (std::uint64_t delay_ms = 400;; delay_ms *= 2) {
    const std::uint64_t launched = monotonic_ns();
    // Two answered pings show that forge-stat has looked at the clock since the delay ran out.
    const std::string steps =
        fmt::format("say began {} say ready await control 8 9 ping control 8 9 ping {}",
                    cell.outside, cell.inside());
    const TempFolder folder;
    Program program = in_shell(
        "mkfifo ctl ack && exec \"$@\" 8<>ctl 9<>ack",
        stat_program(fmt::format("{} -D {} --control fd:8,9", cell.options, delay_ms), steps));
    program.folder = folder.path();
    RunningProgram run(program);
    run.read_line();
    const std::uint64_t began = monotonic_ns();
    run.read_line();
    if (monotonic_ns() - launched >= delay_ms * kMillisecond) continue;
    const std::uint64_t over = began + delay_ms * kMillisecond;
    sleep_ns(over - std::min(over, monotonic_ns()));
    run.close_input();
    return measured(run.wait());
  }
}

Measured controlled(const Cell& cell) {
  const TempFolder folder;
  const std::string steps = fmt::format("{0} control 8 9 enable {1} control 8 9 disable {0}",
                                        cell.outside, cell.inside());
  Program program = in_shell("mkfifo ctl ack && exec \"$@\" 8<>ctl 9<>ack",
                             stat_program(cell.options + " -D -1 --control fifo:ctl,ack", steps));
  program.folder = folder.path();
  return measured(run_program(program));
}

// The target prints its id, waits for a line, works, and says that it is done.
Measured attached(const Cell& cell, const char* flag, const std::string& steps) {
  RunningProgram target({.argv = workload(steps)});
  RunningProgram run(stat_program(fmt::format("{} {} {}", cell.options, flag, target.read_line()),
                                  "say attached " + cell.outside + " say done await"));
  run.read_line();
  target.write_input("\n");
  std::string out;
  while (!out.ends_with("done\n")) out += target.read_line() + '\n';
  run.read_line();
  run.close_input();
  return {rows_of(run.wait()), out};
}

Measured process(const Cell& cell) {
  return attached(cell, "-p",
                  fmt::format("threads 2 [ sleep 60000 ] {} tid await threads 1 [ {} say done ]",
                              cell.outside, cell.inside()));
}

Measured thread(const Cell& cell) {
  return attached(
      cell, "-t",
      fmt::format("threads 1 [ {0} tid await threads 1 [ {0} ] {1} join say done await ]",
                  cell.outside, cell.inside("thread-usage")));
}

void expect_right_in_company(const CsvRow& row, const Company& company, double window_ms) {
  if (row.event == kGetppid) {
    EXPECT_GE(row.count(), kCalls);
    EXPECT_LE(row.count(), company.calls);
  } else if (row.event == "task-clock:u") {
    EXPECT_NEAR(row.ms(), company.cpus * window_ms, company.cpus * (window_ms / 4 + kSlackMs));
  } else if (row.event != "duration_time") {
    const double own = row.event == "user_time" ? kUserMs : kSystemMs;
    EXPECT_GE(row.ms(), own / 4);  // Sampled at the tick, so it is coarse.
    EXPECT_LE(row.ms(), company.cpus * (window_ms + kSlackMs));
  }
}

Times mean_gain(const std::vector<Times>& readings) {
  Times mean;
  const double runs = static_cast<double>(readings.size()) / 2;
  for (std::size_t i = 0; i < readings.size(); i += 2) {
    mean.user_ms += (readings.at(i + 1).user_ms - readings[i].user_ms) / runs;
    mean.system_ms += (readings.at(i + 1).system_ms - readings[i].system_ms) / runs;
  }
  return mean;
}

void expect_right_alone(const CsvRow& row, const Oracle& oracle, const Times& own) {
  if (row.event == oracle.event) {
    EXPECT_EQ(row.count(), kCalls);
  } else if (row.event == "task-clock:u") {
    // This clock also runs while a hypervisor has the CPU, so only the lower bound is known.
    EXPECT_GE(row.ms(), kUserMs + kSystemMs - 5);
  } else if (row.event != "duration_time") {
    EXPECT_NEAR(row.ms(), row.event == "user_time" ? own.user_ms : own.system_ms, kSlackMs);
  }
}

void expect_every_shape_right(const std::function<Measured(const Cell&)>& mode) {
  const Oracle oracle = Oracle::of();
  const std::string tools = "user_time,system_time";
  const std::string clock = "task-clock:u";
  const std::vector<Words> shapes{{tools, oracle.event, clock},
                                  {oracle.event, tools, clock},
                                  {clock, oracle.event, tools},
                                  {tools},
                                  {kUnsupported, oracle.event, tools, clock},
                                  {clock, kUnsupported, tools, oracle.event}};
  for (const Words& shape : shapes) {
    const std::string group = join(shape, ",") + ",duration_time";
    SCOPED_TRACE(group);
    const std::uint64_t start = monotonic_ns();
    const auto [rows, out, company] =
        mode({"-x, -e {" + group + "}",
              fmt::format("{} user {} system {}", oracle.times(kCalls), kUserMs, kSystemMs),
              oracle.times(kOutsideCalls) + "user 60 system 60"});
    ASSERT_EQ(join(column(rows, &CsvRow::event), ","), group);
    const Times own = mean_gain(usages_in(out));
    EXPECT_NEAR(own.user_ms + own.system_ms, kUserMs + kSystemMs, kSlackMs);
    const double window_ms = rows.back().ms();
    EXPECT_GE(window_ms, kUserMs + kSystemMs - 5);
    EXPECT_LE(rows.back().count(), monotonic_ns() - start);
    for (const CsvRow& row : rows) {
      SCOPED_TRACE(row.event);
      EXPECT_EQ(row.percent, "100.00");
      if (row.event == kUnsupported) {
        EXPECT_EQ(row.value, kNotSupported);
      } else if (company) {
        expect_right_in_company(row, *company, window_ms);
      } else {
        expect_right_alone(row, oracle, own);
      }
    }
  }
}

using Matrix = CommandTest;

TEST_F(Matrix, EveryShapeIsRightAroundACommand) { expect_every_shape_right(plain); }
TEST_F(Matrix, EveryShapeIsRightWhenRepeated) { expect_every_shape_right(repeated); }
TEST_F(Matrix, EveryShapeIsRightInIntervals) { expect_every_shape_right(intervals); }
TEST_F(Matrix, EveryShapeIsRightAfterADelay) { expect_every_shape_right(delayed); }
TEST_F(Matrix, EveryShapeIsRightUnderControl) { expect_every_shape_right(controlled); }
TEST_F(Matrix, EveryShapeIsRightOnAProcess) { expect_every_shape_right(process); }
TEST_F(Matrix, EveryShapeIsRightOnAThread) { expect_every_shape_right(thread); }

TEST_F(Matrix, EveryShapeIsRightOnAllCpus) {
  REQUIRE_ROOT("count whole CPUs");
  expect_every_shape_right(all_cpus);
}

}  // namespace
}  // namespace forge_stat
