#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "report/byte_output.hpp"
#include "result/diagnostic.hpp"

namespace forge_stat::report {

struct TaskName {
  // As the recorder's pid namespace has them. Nothing for a task outside it, and 0 for idle.
  std::optional<std::int32_t> pid;
  std::optional<std::int32_t> tid;
  std::string comm;
};

inline std::string ring_label(std::string_view device, std::string_view ring) {
  return device.empty() ? std::string(ring) : fmt::format("{} {}", device, ring);
}

// Tasks are numbered densely from 0, in the order first seen. An id that is used again is another.
using TaskIndex = std::uint32_t;
inline constexpr TaskIndex kNoTask = UINT32_MAX;  // Idle, an interrupt, or nobody known.

// What the models make of a trace, as it becomes known. Times are on the trace's clock, and every
// slice comes when it ends. The slices of one task, and those of one CPU, never overlap.
class TimelineWriter {
 public:
  enum class State : std::uint8_t { running, waiting, idle, unknown };

  // A task asleep has no slice.
  struct TaskSlice {
    TaskIndex task = 0;
    State state = State::running;
    std::uint64_t from_ns = 0;
    std::uint64_t to_ns = 0;
    int cpu = -1;  // Where it ran, or where it ran after the wait.
    std::optional<int> priority;
    std::string_view end_state;  // Of a run: "S", "R+".
  };

  // A change in what a CPU has to run. `load` is its runnable tasks afterwards.
  enum class Change : std::uint8_t { sleep, wakeup, fork, migrate_in, migrate_out, other };
  struct QueueEvent {
    int cpu = 0;
    std::uint64_t time_ns = 0;
    Change change = Change::other;
    TaskIndex task = kNoTask;
    std::uint32_t load = 0;
    int other_cpu = -1;  // Of a migration.
  };

  enum class Life : std::uint8_t { fork, spawn, exit };  // The parent forks, and the child spawns.

  struct Sample {
    std::string_view event;
    std::uint64_t time_ns = 0;
    int cpu = -1;
    TaskIndex task = kNoTask;
    std::span<const std::pair<std::string_view, std::string>> fields;
  };

  // A job is in doubt if one of its events is missing, or it was under way when records were lost.
  enum class Fate : std::uint8_t { done, unfinished, in_doubt };

  // What the trace does not show is left empty.
  struct Job {
    std::uint64_t number = 0;
    std::uint64_t id = 0;  // The kernel's: within its fence's context if it has one, or its ring.
    std::optional<std::uint64_t> context;
    std::string_view device;
    std::string_view ring;
    std::string client;
    TaskIndex submitter = kNoTask;
    Fate fate = Fate::done;
    std::optional<std::uint64_t> queued_ns;
    std::optional<std::uint64_t> run_ns;
    std::optional<std::uint64_t> done_ns;
    std::optional<std::uint64_t> blocked_ns;  // A length of time.
    // When it is known to have been waiting, and executing. Either may have no length.
    std::uint64_t waits_from_ns = 0;
    std::uint64_t waits_to_ns = 0;
    std::uint64_t from_ns = 0;
    std::uint64_t to_ns = 0;
    bool start_in_doubt = false;  // It may have executed before that too.
    // Job numbers. Such a job may come later. Nothing for a fence that is no known job's.
    std::vector<std::optional<std::uint64_t>> depends_on;
  };

  struct Task {
    TaskName name;
    bool kernel = false;
    bool in_focus = true;  // The report is about it.
    std::uint64_t run_ns = 0;
    std::string process;  // The name of its main thread, if it is not that itself and it is known.
    bool has_regions = false;
  };

  // Over the whole run.
  struct Count {
    std::string name;
    std::string unit;
    std::optional<double> value;
    std::string_view remark;  // Why it has no value, or that it is an estimate.
  };

  struct Ending {
    std::uint64_t start_ns = 0;
    std::uint64_t end_ns = 0;
    std::vector<Task> tasks;  // By TaskIndex.
    std::vector<int> cpus;
    std::string title;    // The command, or the recording's name.
    std::string reports;  // The counts, the reports and the notes, as printed.
    std::vector<Count> counts;
    Diagnostics diagnostics;
  };

  virtual ~TimelineWriter() = default;

  virtual void task_slice(const TaskSlice& slice) = 0;
  virtual void cpu_slice(int cpu, State state, TaskIndex task, std::uint64_t from_ns,
                         std::uint64_t to_ns) = 0;
  // A stay in one CPU's queue, not running. A wait that migrates has several.
  virtual void queue_slice(int cpu, TaskIndex task, std::uint64_t from_ns, std::uint64_t to_ns) = 0;
  virtual void queue_event(const QueueEvent& event) = 0;
  virtual void wakeup(std::uint64_t time_ns, TaskIndex waker, TaskIndex woken) = 0;
  virtual void life_event(std::uint64_t time_ns, TaskIndex task, Life life) = 0;
  // It comes before the slice during which the name changed.
  virtual void rename(std::uint64_t time_ns, TaskIndex task, std::string_view before,
                      std::string_view after) = 0;
  virtual void sample(const Sample& sample) = 0;
  virtual void gpu_job(const Job& job) = 0;
  virtual void ring_unknown(std::string_view device, std::string_view ring, std::uint64_t from_ns,
                            std::uint64_t to_ns) = 0;
  // One call of a marked region. These come last, and those of one task in the order that they
  // began.
  virtual void region(TaskIndex task, std::string_view name, std::size_t depth,
                      std::uint64_t from_ns, std::uint64_t to_ns) = 0;
  // What an event counted during one interval of -I. Nothing if it was not counted.
  virtual void counter(std::string_view name, std::uint64_t from_ns, std::uint64_t to_ns,
                       std::optional<double> value) = 0;

  // Writes the rest. It may report that the trace was too large to show whole.
  virtual Diagnostics finish(const Ending& ending) = 0;
};

// Takes the next bytes of the file. It never throws: a failure is reported when the file is closed.
// Writes one page that needs no other file. The trace is held in memory until finish(), and only
// its start is kept if it needs over `most_bytes`. Waits from `long_wait_ns` up are drawn as long.
std::unique_ptr<TimelineWriter> html_timeline(ByteOutput output, std::uint64_t long_wait_ns,
                                              std::size_t most_bytes = std::size_t{48} << 20);

// Writes Trace Event JSON, for Perfetto and Chrome. Every event needs its task's ids, which are
// certain only at the end, so events wait in an unnamed file in TMPDIR. This and finish() throw
// Error if that file fails. Waits of `long_wait_ns` or more also go on a track of their own.
std::unique_ptr<TimelineWriter> trace_event_timeline(ByteOutput output, std::uint64_t long_wait_ns);

}  // namespace forge_stat::report
