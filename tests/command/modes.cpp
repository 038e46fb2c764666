#include "command/modes.hpp"

#include <algorithm>

#include "command/cgroup.hpp"
#include "forge_stat/error.hpp"

namespace forge_stat {
namespace {

Program program_of(const Cell& cell, const std::string& more_options, const Words& rest) {
  Program program = stat_program(words_of(cell.options + " " + more_options) + rest);
  program.environment = program.environment + cell.environment;
  return program;
}

Measured measured(const Finished& finished, std::size_t before = 0, std::size_t after = 0) {
  return {finished, finished.status == 0 ? parse_csv(finished.err, before, after) : CsvRows(),
          finished.out};
}

// False if forge-stat has ended without starting the command.
bool has_begun(RunningProgram& run) {
  try {
    run.read_line();
    return true;
  } catch (const Error&) {
    return false;
  }
}

// The target prints its id, waits for a line, works, and says that it is done.
Measured attached(const Cell& cell, const char* flag, const std::string& steps) {
  RunningProgram target({.argv = workload(steps)});
  RunningProgram run(program_of(cell, fmt::format("{} {}", flag, target.read_line()),
                                workload("say attached " + cell.outside + " say done await")));
  if (!has_begun(run)) return measured(run.wait());
  target.write_input("\n");
  std::string out;
  while (!out.ends_with("done\n")) out += target.read_line() + '\n';
  run.read_line();
  run.close_input();
  Measured result = measured(run.wait());
  result.out = out;
  return result;
}

Program with_fifos(Program program, const TempFolder& folder) {
  program = in_shell("mkfifo ctl ack && exec \"$@\" 8<>ctl 9<>ack", program);
  program.folder = folder.path();
  return program;
}

}  // namespace

Measured plain(const Cell& cell) {
  return measured(run_program(
      program_of(cell, "--pre", Words{workload_line(cell.outside)} + workload(cell.inside()))));
}

Measured repeated(const Cell& cell) {
  return measured(
      run_program(program_of(cell, "-r 2 --post",
                             Words{workload_line(cell.outside)} + workload(cell.inside()))),
      0, 1);
}

Measured all_cpus(const Cell& cell) {
  const std::uint64_t before = getppid_calls_everywhere();
  Measured result = plain({cell.options + " -a", cell.work, cell.outside, cell.environment});
  result.company = {static_cast<double>(getppid_calls_everywhere() - before) - kOutsideCalls,
                    static_cast<double>(sysconf(_SC_NPROCESSORS_ONLN))};
  return result;
}

// The shell calls getppid as it starts, but its subshell, which joins the cgroup, does not.
Measured in_cgroup(const Cell& cell) {
  const Cgroup cgroup("mode");
  const Words command{"sh", "-c", cgroup.running(cell.inside()) + workload_line(cell.outside)};
  return measured(run_program(program_of(cell, "-a -G " + cgroup.name(), command)), 0, 1);
}

Measured intervals(const Cell& cell) {
  Measured result = measured(
      run_program(program_of(cell, "-I 30", workload("children 1 [ " + cell.inside() + " ]"))), 1);
  CsvRows sums;
  for (const CsvRow& row : result.rows) {
    const auto sum = std::ranges::find(sums, row.event, &CsvRow::event);
    if (sum == sums.end()) {
      sums.push_back(row);
    } else if (!sum->value.starts_with('<')) {
      sum->value =
          row.value.starts_with('<') ? row.value : fmt::format("{}", sum->count() + row.count());
    }
  }
  result.rows = sums;
  return result;
}

// A loaded machine may not finish the early work within the delay, so the delay grows until it has.
Measured delayed(const Cell& cell) {
  for (std::uint64_t delay_ms = cell.delay_ms;; delay_ms *= 2) {
    const std::uint64_t launched = monotonic_ns();
    // Two answered pings show that forge-stat has looked at the clock since the delay ran out.
    const std::string steps =
        fmt::format("say began {} say ready await control 8 9 ping control 8 9 ping {}",
                    cell.outside, cell.inside());
    const TempFolder folder;
    RunningProgram run(with_fifos(
        program_of(cell, fmt::format("-D {} --control fd:8,9", delay_ms), workload(steps)),
        folder));
    if (!has_begun(run)) return measured(run.wait());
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
  return measured(run_program(
      with_fifos(program_of(cell, "-D -1 --control fifo:ctl,ack", workload(steps)), folder)));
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

Times mean_gain(const std::vector<Times>& readings) {
  Times mean;
  const double runs = static_cast<double>(readings.size()) / 2;
  for (std::size_t i = 0; i < readings.size(); i += 2) {
    mean.user_ms += (readings.at(i + 1).user_ms - readings[i].user_ms) / runs;
    mean.system_ms += (readings.at(i + 1).system_ms - readings[i].system_ms) / runs;
  }
  return mean;
}

}  // namespace forge_stat
