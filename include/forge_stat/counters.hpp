#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "forge_stat/error.hpp"
#include "forge_stat/results.hpp"

namespace forge_stat {

// Nothing in this namespace is part of the API.
namespace impl {
struct Factory;
}

/// What Counters count.
class Target {
 public:
  /// The thread that opens the counters, and no other.
  static Target calling_thread() { return {Kind::calling_thread, 0, {}}; }
  /// All the threads of this process, and the threads and processes that it starts from now on.
  static Target this_process() { return {Kind::this_process, 0, {}}; }
  /// The same for any process.
  static Target process(int pid) { return {Kind::process, pid, {}}; }
  /// One thread of any process.
  static Target thread(int tid) { return {Kind::thread, tid, {}}; }
  /// Everything that runs on some CPUs, listed as in "0-3,8".
  static Target cpus(std::string list) { return {Kind::cpus, 0, std::move(list)}; }
  static Target all_cpus() { return {Kind::all_cpus, 0, {}}; }

 private:
  friend struct impl::Factory;
  enum class Kind : std::uint8_t { calling_thread, this_process, process, thread, cpus, all_cpus };

  Target(Kind kind, int id, std::string cpus) : kind_(kind), id_(id), cpus_(std::move(cpus)) {}

  Kind kind_;
  int id_;
  std::string cpus_;
};

/// Name the members that you set, as in `{.user_space_reads = false}`: more may be added.
struct Options {
  /// Read the calling thread's hardware counters without a system call, where the kernel allows it.
  /// They then stay on the PMU between regions, and compete with other Counters for it.
  bool user_space_reads = true;
  /// Metrics as for `forge-stat -M`, such as "IPC,faults_per_ms=1e6*page-faults/task-clock". The
  /// events that they need are added after yours, which may then be "".
  std::string_view metrics{};
  /// From 1, a top-down tree down to this level, as for `forge-stat --td-level`.
  int topdown_level = 0;
};

/// A set of events, and their totals over all the regions that were counted:
///
///     forge_stat::Counters counters("<user_time,cycles,instructions>");
///     std::cout << counters.measure([&] { work(); });
///
/// Objects share nothing, so each thread may have its own; one object needs a lock to be shared.
/// Once it is open, only handle() throws, and nothing allocates. An object that has been moved from
/// may only be assigned to or destroyed.
class Counters {
 public:
  /// Counts for as long as it lives. From scope().
  class [[nodiscard]] Scope {
   public:
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { counters_.stop(); }

   private:
    friend class Counters;
    explicit Scope(Counters& counters) noexcept : counters_(counters) { counters_.start(); }

    Counters& counters_;
  };

  /// Opens `events`, written as for `forge-stat -e`, without starting them. An event that cannot be
  /// counted only gets a status. Throws Error for bad text, a target that does not exist, and when
  /// lack of permission leaves nothing to count.
  explicit Counters(std::string_view events, const Target& target = Target::calling_thread(),
                    const Options& options = {});

  Counters(Counters&& other) noexcept;
  Counters& operator=(Counters&& other) noexcept;
  Counters(const Counters&) = delete;
  Counters& operator=(const Counters&) = delete;
  ~Counters();

  /// A region lasts from a start() to its stop(). Pairs may nest: the outermost is the region.
  void start() noexcept;
  void stop() noexcept;
  Scope scope() noexcept { return Scope(*this); }

  /// Counts one call as a region, and returns the counts of that call alone. They stay in place
  /// until the next measure(), so `work` must not call measure() on the same object.
  template <typename Work>
  const Results& measure(Work&& work) noexcept(noexcept(std::forward<Work>(work)())) {
    set_mark();
    {
      const Scope region(*this);
      static_cast<void>(std::forward<Work>(work)());
    }
    return since_mark();
  }

  /// The totals since opening or reset(), a region in progress included. They stay in place until
  /// the next read().
  const Results& read() noexcept;

  /// Sets the totals back to 0. A region in progress goes on, and calibration is kept.
  void reset() noexcept;

  /// Measures what an empty region counts, and from now on takes that off for each region. It also
  /// resets the totals. It is defined here so that it is compiled as your own regions are.
  void calibrate() noexcept {
    for (int round = 0; round < kCalibrationRounds; ++round)
      learn_overhead(measure([] {}), round == 0);
    reset();
  }

  /// Suits only the results of this object. Throws Error if no event has this name.
  [[nodiscard]] Handle handle(std::string_view name) const;

  /// Every fallback that was taken and every group that was split, in words.
  [[nodiscard]] const std::vector<std::string>& notes() const noexcept;

  /// Whether hardware counters are being read without system calls.
  [[nodiscard]] bool reads_in_user_space() const noexcept;

 private:
  friend struct impl::Factory;
  struct State;
  static constexpr int kCalibrationRounds = 200;

  explicit Counters(std::unique_ptr<State> state) noexcept;

  void set_mark() noexcept;
  const Results& since_mark() noexcept;
  void learn_overhead(const Results& empty_region, bool first) noexcept;

  std::unique_ptr<State> state_;
};

}  // namespace forge_stat
