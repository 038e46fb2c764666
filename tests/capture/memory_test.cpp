// How the memory of a report grows with the number of tasks.

#include "command/driver.hpp"

namespace forge_stat::capture {
namespace {

// As `perf script` text. Batches of ten tasks wake together, run in turn and exit.
std::string trace_of_tasks(int tasks) {
  std::string text;
  int microseconds = 0;
  const auto add = [&](int tid, const std::string& rest) {
    text += fmt::format("task {0}/{0} [000] 1.{1:06}: sched:{2}\n", tid, ++microseconds, rest);
  };
  const auto switches = [&](int prev, int next) {
    add(prev, fmt::format("sched_switch: prev_comm=task prev_pid={} prev_prio=120 prev_state=X ==> "
                          "next_comm=task next_pid={} next_prio=120",
                          prev, next));
  };
  for (int first = 1; first <= tasks; first += 10) {
    for (int tid = first; tid < first + 10; ++tid)
      add(0, fmt::format("sched_waking: comm=task pid={} prio=120 target_cpu=000", tid));
    for (int tid = first; tid < first + 10; ++tid) switches(tid == first ? 0 : tid - 1, tid);
    switches(first + 9, 0);
  }
  return text;
}

using Memory = CommandTest;

TEST_F(Memory, ExportingTheSchedulersReportTakesUnderAKilobyteATask) {
  const auto peak_bytes = [&](int tasks) {
    folder.write("trace.txt", trace_of_tasks(tasks));
    const Words analyze = stat_program(Words{"analyze", "--sched", "--quiet", "--export-json",
                                             folder / "out.json", folder / "trace.txt"})
                              .argv;
    return rows_of(run_program(stat_program(words_of("-x, -e max_rss --") + analyze)))
        .at(0)
        .count();
  };
  const double few = peak_bytes(2000);
  EXPECT_LT((peak_bytes(12'000) - few) / 10'000, 1000);
  EXPECT_TRUE(mentions(read_file(folder / "out.json").value(), "\"tid\": 12000"));
}

}  // namespace
}  // namespace forge_stat::capture
