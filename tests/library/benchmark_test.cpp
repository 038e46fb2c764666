// The adapter for Google Benchmark, around loops that make two system calls an iteration.

#include "forge_stat/benchmark.hpp"

#include <gtest/gtest.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace forge_stat {
namespace {

constexpr const char* kCalls = "raw_syscalls:sys_enter";
constexpr const char* kGroup = "{raw_syscalls:sys_enter,task-clock},user_time";

void two_calls() {
  syscall(SYS_getppid);
  syscall(SYS_getppid);
}

void untimed_calls(benchmark::State& state, BenchmarkCounters& counters) {
  counters.pause();
  state.PauseTiming();
  two_calls();
  state.ResumeTiming();
  counters.resume();
}

struct Collector : benchmark::BenchmarkReporter {
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& reported) override { runs = reported; }

  std::vector<Run> runs;
};

class Adapter : public testing::Test {
 protected:
  void SetUp() override {
    if (geteuid() != 0) GTEST_SKIP() << "Only root may use tracepoints.";
    held_.emplace(kCalls);  // Spares each benchmark the kernel's slow release of the tracepoint.
  }

  using Body = void (*)(benchmark::State&, BenchmarkCounters&);

  static void expect_two_calls(Body body, int threads = 1) {
    for (const char* events : {kCalls, kGroup}) {
      for (const int iterations : {1, 250}) {
        const auto counted = [&](benchmark::State& state) {
          BenchmarkCounters counters(state, events);
          body(state, counters);
        };
        benchmark::RegisterBenchmark("calls", counted)->Iterations(iterations)->Threads(threads);
        Collector collector;
        benchmark::RunSpecifiedBenchmarks(&collector, "calls");
        benchmark::ClearRegisteredBenchmarks();
        EXPECT_EQ(collector.runs.at(0).counters.at(kCalls).value, 2) << events << iterations;
      }
    }
  }

 private:
  std::optional<Counters> held_;
};

TEST_F(Adapter, LeavesOutItsOwnCallsAndThoseOfTheTimers) {
  expect_two_calls([](benchmark::State& state, BenchmarkCounters&) {
    for ([[maybe_unused]] auto _ : state) two_calls();
  });
  expect_two_calls([](benchmark::State& state, BenchmarkCounters&) {
    while (state.KeepRunning()) two_calls();
  });
}

TEST_F(Adapter, LeavesOutTheCostOfEachPause) {
  expect_two_calls([](benchmark::State& state, BenchmarkCounters& counters) {
    for ([[maybe_unused]] auto _ : state) {
      untimed_calls(state, counters);
      two_calls();
    }
    counters.pause();
    two_calls();
  });
}

TEST_F(Adapter, TakesNothingOffForTimersThatItDidNotCount) {
  expect_two_calls([](benchmark::State& state, BenchmarkCounters& counters) {
    counters.pause();
    for ([[maybe_unused]] auto _ : state) {
      counters.resume();
      two_calls();
      counters.pause();
    }
  });
  expect_two_calls([](benchmark::State& state, BenchmarkCounters& counters) {
    counters.pause();
    while (state.KeepRunning()) {
      counters.resume();
      two_calls();
      counters.pause();
    }
  });
}

TEST_F(Adapter, ItsOwnLoopIsExactWithThreadsToo) {
  for (const int threads : {1, 4}) {
    expect_two_calls(
        [](benchmark::State& state, BenchmarkCounters& counters) {
          two_calls();
          for ([[maybe_unused]] auto _ : counters) {
            two_calls();
            untimed_calls(state, counters);
          }
          two_calls();
        },
        threads);
  }
}

}  // namespace
}  // namespace forge_stat
