#pragma once

#include <benchmark/benchmark.h>

#include <string>
#include <string_view>

#include "forge_stat/counters.hpp"

namespace forge_stat {

/// Counts events from here to the end of the scope, and adds them to a Google Benchmark's counters,
/// per iteration. Put it just before the loop:
///
///     forge_stat::BenchmarkCounters counters(state, "<cycles,instructions>");
///     for (auto _ : state) work();
///
/// An event without a value gets no counter rather than a 0. The benchmark's label then says why,
/// and also names the events that were scaled, and gives the notes. The threads of a benchmark
/// are added up, so only one of them should count a whole process or CPUs. Throws Error as Counters
/// does.
class BenchmarkCounters {
 public:
  BenchmarkCounters(benchmark::State& state, std::string_view events,
                    const Target& target = Target::calling_thread(), const Options& options = {})
      : state_(state), counters_(events, target, options) {
    counters_.start();
  }
  BenchmarkCounters(const BenchmarkCounters&) = delete;
  BenchmarkCounters& operator=(const BenchmarkCounters&) = delete;

  ~BenchmarkCounters() {
    counters_.stop();
    report(counters_.read());
  }

  /// These go with the state's PauseTiming() and ResumeTiming().
  void pause() noexcept { counters_.stop(); }
  void resume() noexcept { counters_.start(); }

 private:
  void report(const Results& results) {
    std::string label;
    for (const Count& count : results) {
      const std::string name(count.name);
      if (count.value) {
        state_.counters[name] = benchmark::Counter(static_cast<double>(*count.value) * count.scale,
                                                   benchmark::Counter::kAvgIterations);
      }
      if (count.value && count.running_ns >= count.enabled_ns) continue;
      label += (label.empty() ? "" : "; ") + name + ": ";
      label += count.value
                   ? "ran " + std::to_string(static_cast<int>(100 * count.running_share())) + "%"
                   : std::string(count.reason);
    }
    for (const std::string& note : counters_.notes()) label += (label.empty() ? "" : "; ") + note;
    if (!label.empty()) state_.SetLabel(label.c_str());
  }

  benchmark::State& state_;
  Counters counters_;
};

}  // namespace forge_stat
