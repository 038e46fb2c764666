#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "analysis/distribution.hpp"

namespace forge_stat::analysis {

struct SchedTask;

// Who had a CPU while a task waited for it. Null is idle. When there are too many, the one with the
// least time makes room, so the times are lower bounds.
class Holders {
 public:
  struct Entry {
    const SchedTask* task;
    std::uint64_t ns;
  };

  void add(const SchedTask* task, std::uint64_t ns) {
    for (Entry& entry : entries_) {
      if (entry.task == task) return static_cast<void>(entry.ns += ns);
    }
    if (entries_.size() < kMost) return entries_.push_back({task, ns});
    Entry& least = *std::ranges::min_element(entries_, {}, &Entry::ns);
    if (least.ns < ns) least = {task, ns};
  }

  // Keeps those that a report shows, the longest first, and frees the rest.
  void close() {
    std::ranges::sort(entries_, std::greater(), &Entry::ns);
    entries_.resize(std::min(entries_.size(), kShown));
    entries_.shrink_to_fit();
  }

  void clear() { entries_.clear(); }
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

 private:
  static constexpr std::size_t kMost = 48;
  static constexpr std::size_t kShown = 8;
  std::vector<Entry> entries_;
};

// A task's waits. Once it is closed, only their summary takes memory.
class Waits {
 public:
  void add(std::uint64_t ns) {
    if (auto* open = std::get_if<Distribution>(&waits_)) open->add(ns);
  }
  // Neither may be closed.
  void merge(const Waits& other) {
    std::get<Distribution>(waits_).merge(std::get<Distribution>(other.waits_));
  }
  void close() { waits_ = latencies(); }

  [[nodiscard]] Latencies latencies() const {
    const auto* open = std::get_if<Distribution>(&waits_);
    return open != nullptr ? open->latencies() : std::get<Latencies>(waits_);
  }

 private:
  std::variant<Distribution, Latencies> waits_;
};

enum class TaskState : std::uint8_t { unknown, running, waiting, asleep, blocked, dead };

// sched_waking, or sched_wakeup and sched_wakeup_new. One wakeup can give both.
enum class Wake : std::uint8_t { none, waking, wakeup };

struct SchedTimes {
  std::uint64_t run_ns = 0;
  std::uint64_t sleep_ns = 0;
  std::uint64_t blocked_ns = 0;
  std::uint64_t unknown_ns = 0;

  static constexpr std::array kParts{&SchedTimes::run_ns, &SchedTimes::sleep_ns,
                                     &SchedTimes::blocked_ns, &SchedTimes::unknown_ns};
};

// What a task's row in a report is made from.
struct SchedFigures : SchedTimes {
  struct Move {
    int from;
    int to;
    bool announced;  // By sched_migrate_task, rather than seen from where it ran next.
    std::uint64_t count;
  };

  std::uint64_t switches_in = 0;
  Waits waits;
  std::optional<std::uint64_t> worst_wait_ns;
  std::uint64_t worst_wait_at = 0;
  Holders holders;
  std::vector<Move> moves;

  [[gnu::always_inline]] void add_wait(std::uint64_t since, std::uint64_t ns,
                                       const Holders& behind) {
    if (ns > worst_wait_ns) {
      worst_wait_ns = ns;
      worst_wait_at = since;
    }
    waits.add(ns);
    for (const Holders::Entry& holder : behind.entries()) holders.add(holder.task, holder.ns);
  }
};

// One thread, from its fork or first appearance to its death. An id that is used again is another.
struct SchedTask : SchedFigures {
  std::size_t index = 0;
  std::int32_t kernel_tid = 0;  // As tracepoints give it: in the root pid namespace.
  std::int32_t pid = -1;        // These two as samples give them, once it has been in one.
  std::int32_t tid = -1;
  std::string comm;
  std::array<char, 16> comm_bytes{};  // As the last sample had it.
  const SchedTask* parent = nullptr;
  bool chosen = false;  // An interval has found it to be in focus. Its parent may be gone since.

  TaskState state = TaskState::unknown;
  std::uint64_t since = 0;
  bool fresh = true;  // No state of it has been known yet.
  int cpu = -1;       // Where it runs or waits. -1 if it waits in no known queue.
  int last_cpu = -1;
  std::uint64_t queued_at = 0;
  Wake woken_by = Wake::none;  // What began this wait, or came before the task had left the CPU.
  Holders holders_now;

  // Under -I, until an interval has reported its end.
  struct Recent {
    SchedFigures waits;     // Those of this interval.
    SchedFigures reported;  // The other totals, as the last interval saw them.
  };
  std::unique_ptr<Recent> recent;

  std::optional<std::uint32_t> drawn_as;  // Its number in a timeline.

  // When nothing more can happen to it. A trace may have very many tasks that have ended.
  void close() {
    holders_now = {};
    holders.close();
    waits.close();
  }
};

// A stretch is the time between two switches. It counts only when the switch that ends it agrees
// with the one that began it.
struct SchedCpu {
  enum class Stretch : std::uint8_t { first, idle, busy, broken };

  int number = 0;
  bool seen = false;
  Stretch stretch = Stretch::first;
  SchedTask* running = nullptr;
  std::uint64_t since = 0;
  std::vector<SchedTask*> queue;  // Without the running task.

  std::uint64_t queue_since = 0;
  double stretch_queue_area = 0;
  std::size_t stretch_queue_max = 0;
  bool crowded = false;

  std::uint64_t busy_ns = 0;
  std::uint64_t idle_ns = 0;
  std::uint64_t unknown_ns = 0;
  double load_area = 0;
  std::size_t load_max = 0;  // Under -I, since the last interval.

  // The same, as the last interval saw them.
  struct {
    std::uint64_t busy_ns = 0;
    std::uint64_t idle_ns = 0;
    double load_area = 0;
    std::size_t load_max = 0;
  } reported;
};

// Adds up the time during which some CPU was idle while some other had a task waiting behind its
// running one. Whether a CPU was idle is known only afterwards, so this keeps a clock that runs
// only while a CPU is crowded, and takes the union of the idle stretches on that clock.
class Imbalance {
 public:
  void add_cpus(std::size_t cpus) { stretches_.resize(cpus); }

  void set_crowded(bool crowded, std::uint64_t now) {
    advance(now);
    crowded_cpus_ += crowded ? 1 : -1;
  }

  void begin_stretch(int cpu, std::uint64_t now) {
    advance(now);
    stretches_[cpu] = {clock_, 0};
  }

  void stretch_was_idle(int cpu, std::uint64_t now) {
    advance(now);
    const Stretch idle = stretches_[cpu];
    const std::uint64_t added = clock_ - idle.start - idle.counted;
    if (added == 0) return;
    total_ += added;
    for (Stretch& other : stretches_) {
      other.counted = other.start <= idle.start ? other.counted + added : clock_ - other.start;
    }
  }

  [[nodiscard]] std::uint64_t total_ns() const { return total_; }

 private:
  struct Stretch {
    std::uint64_t start = 0;
    std::uint64_t counted = 0;  // How much of it is in the total already, for other CPUs.
  };

  void advance(std::uint64_t now) {
    if (crowded_cpus_ > 0) clock_ += now - advanced_to_;
    advanced_to_ = now;
  }

  std::vector<Stretch> stretches_;
  int crowded_cpus_ = 0;
  std::uint64_t clock_ = 0;
  std::uint64_t advanced_to_ = 0;
  std::uint64_t total_ = 0;
};

}  // namespace forge_stat::analysis
