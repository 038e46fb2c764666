#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <string>
#include <string_view>
#include <vector>

#include "forge_stat/counters.hpp"

namespace forge_stat {

/// Counts events from here to the end of the scope, and adds them to a Google Benchmark's counters,
/// per iteration. Put it just before the loop:
///
///     forge_stat::BenchmarkCounters counters(state, "<cycles,instructions>");
///     for (auto _ : state) work();
///
/// What the adapter and the benchmark's timers cost is measured beforehand, and taken off. Threads
/// also wait for each other around the loop, at a cost that varies. To leave that out, loop over
/// this object instead of the state: `for (auto _ : counters) work();`.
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
    bare_cost_ = least_counts([] {});
    timers_cost_ = least_counts([] {
      read_timers();
      read_timers();
    });
    counters_.reset();
    resume();
  }
  BenchmarkCounters(const BenchmarkCounters&) = delete;
  BenchmarkCounters& operator=(const BenchmarkCounters&) = delete;

  ~BenchmarkCounters() {
    counters_.stop();
    report(counters_.read());
  }

  /// These go with the state's PauseTiming() and ResumeTiming().
  void pause() noexcept {
    counters_.stop();
    if (depth_ > 0) --depth_;
    note_whether_timers_count();
  }
  void resume() noexcept {
    if (depth_++ == 0) ++regions_;
    note_whether_timers_count();
    counters_.start();
  }

  /// Only for a range-based for loop.
  class Iterator {
   public:
    benchmark::State::StateIterator::Value operator*() const noexcept { return {}; }
    Iterator& operator++() noexcept {
      --left_;
      return *this;
    }
    bool operator!=(const Iterator& /*end*/) const {
      if (left_ > 0) [[likely]] {
        return true;
      }
      if (owner_ != nullptr) owner_->end_loop();
      return false;
    }

   private:
    friend class BenchmarkCounters;
    Iterator(BenchmarkCounters* owner, benchmark::IterationCount left)
        : owner_(owner), left_(left) {}

    BenchmarkCounters* owner_;
    benchmark::IterationCount left_;
  };

  /// Runs the benchmark's loop, and counts nothing but its iterations.
  Iterator begin() {
    const bool paused = depth_ == 0;
    runs_loop_ = true;
    pause();
    const bool runs = state_.KeepRunningBatch(state_.max_iterations);
    counters_.reset();
    regions_ = 0;
    if (!runs) return end();
    if (!paused) resume();
    return {this, state_.max_iterations};
  }
  Iterator end() noexcept { return {nullptr, 0}; }

 private:
  void end_loop() {
    pause();
    state_.KeepRunningBatch(state_.max_iterations);
  }

  // What Google Benchmark does before the first iteration, and again after the last. It offers no
  // way to run code between that and the iterations.
  static void read_timers() noexcept {
    static_cast<void>(std::chrono::steady_clock::now());
    timespec unused{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &unused);
  }

  // For each event, the least that a region counts. Taking off more could hide real work.
  template <typename Work>
  std::vector<std::uint64_t> least_counts(Work work) {
    constexpr int kRounds = 16;
    std::vector<std::uint64_t> least(counters_.read().size(), UINT64_MAX);
    for (int round = 0; round < kRounds; ++round) {
      const Results& region = counters_.measure(work);
      for (std::size_t event = 0; event < least.size(); ++event)
        least[event] = std::min(least[event], region[event].raw);
    }
    return least;
  }

  // A loop begins and ends with the counters in the same state. iterations() is 0 until the one or
  // the other, depending on how the loop is written.
  void note_whether_timers_count() noexcept {
    if (state_.iterations() == 0) counts_timers_ = depth_ > 0 && !runs_loop_;
  }

  [[nodiscard]] std::uint64_t overhead(std::size_t event) const {
    const bool timed = counts_timers_ && state_.iterations() >= state_.max_iterations;
    const std::uint64_t bare = bare_cost_[event];
    return regions_ * bare + (timed ? std::max(timers_cost_[event], bare) - bare : 0);
  }

  void report(const Results& results) {
    std::string label;
    for (std::size_t event = 0; event < results.size(); ++event) {
      const Count& count = results[event];
      const std::string name(count.name);
      if (count.value) {
        const std::uint64_t value = *count.value - std::min(*count.value, overhead(event));
        state_.counters[name] = benchmark::Counter(static_cast<double>(value) * count.scale,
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
  std::vector<std::uint64_t> bare_cost_;    // Of an empty region, by event.
  std::vector<std::uint64_t> timers_cost_;  // Of one that starts and stops the timers.
  std::uint64_t depth_ = 0;
  std::uint64_t regions_ = 0;
  bool runs_loop_ = false;
  bool counts_timers_ = false;
};

}  // namespace forge_stat
