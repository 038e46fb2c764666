#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <string>
#include <vector>

#include "fake/event.hpp"
#include "fake/machine.hpp"
#include "kernel/kernel.hpp"

namespace forge_stat::fake {

// A deterministic model of perf_event. Time passes only when a test says so:
//
//   FakeKernel kernel(arm_machine());
//   kernel.spawn(100);
//   ... open events on task 100 ...
//   kernel.exec(100);
//   kernel.run(100, 0, 12 * kMillisecond, {cycles(2000), instructions(1000)});
//   kernel.exit(100);
//
// The current test fails if a descriptor or a mapping leaks, or is used after it was released.
class FakeKernel final : public kernel::Kernel {
 public:
  // The calling thread, which pid 0 also names. It exists from the start.
  static constexpr pid_t kSelf = 5'000'000;

  explicit FakeKernel(Machine machine = x86_machine());
  ~FakeKernel() override;

  int open(const perf_event_attr& attr, const kernel::Location& location,
           int group_fd) noexcept override;
  int control(int fd, kernel::Control request) noexcept override;
  int set_filter(int fd, const char* filter) noexcept override;
  int set_output(int fd, int owner) noexcept override;
  ssize_t read(int fd, std::span<std::uint64_t> buffer) noexcept override;
  int map(int fd, std::size_t bytes, void** address) noexcept override;
  void unmap(void* address, std::size_t bytes) noexcept override;
  void close(int fd) noexcept override;
  void close_in_background(std::span<const int> fds) noexcept override;
  std::uint64_t now_ns() noexcept override { return now_; }
  CpuSet affinity() override { return affinity_; }
  int set_affinity(const CpuSet& cpus) override;

  // Tasks. Threads and processes are alike. Opening on a task that does not exist gives ESRCH.
  void spawn(pid_t pid);
  void fork(pid_t parent, pid_t child);
  void exec(pid_t pid, bool setuid = false);
  void exit(pid_t pid);
  // `folder` is the real folder whose descriptor, or an ancestor's, is given to open().
  void move_to_cgroup(pid_t pid, const std::string& folder);

  // Runs one task while the other CPUs idle. The work is spread evenly over the time. The clocks
  // task-clock and cpu-clock follow from the time and need no Amount.
  void run(pid_t pid, int cpu, std::uint64_t ns, const Work& work = {});
  void idle(std::uint64_t ns);
  // Its groups fall apart, and its events stop for good, even if it comes back.
  void take_offline_briefly(int cpu);

  // Hooks run before the call. They return an errno to fail it with, or 0 to let it go on, and
  // may start and end tasks.
  std::function<int(const perf_event_attr&, const kernel::Location&, int group_fd)> on_open;
  std::function<int(const Event&)> on_read;
  std::function<int(const Event&, const std::string& filter)> on_filter;
  // Sets on_read so that the next `times` reads with PERF_FORMAT_GROUP fail.
  void fail_group_reads(int times, int error);

  [[nodiscard]] const Machine& machine() const { return machine_; }
  [[nodiscard]] std::uint64_t now() const { return now_; }
  [[nodiscard]] int current_cpu() const { return current_cpu_; }
  // What is open now, oldest first.
  [[nodiscard]] std::vector<const Event*> events() const;
  [[nodiscard]] std::vector<const Event*> leaders() const;
  [[nodiscard]] const Event& event(int fd) const { return *descriptors_.at(fd); }
  // What has been asked so far, failures included.
  [[nodiscard]] const std::vector<OpenCall>& opens() const { return opens_; }
  [[nodiscard]] std::size_t reads() const { return reads_; }
  [[nodiscard]] std::size_t mappings_made() const { return mappings_made_; }
  [[nodiscard]] std::size_t controls() const { return controls_; }
  [[nodiscard]] std::size_t background_closes() const { return background_closes_; }

 private:
  struct Task {
    std::string cgroup;
    // The parent, if this task inherited every one of its events. The kernel may then swap the
    // two tasks' events in place of switching them, which has visible effects.
    pid_t clone_of = -1;
    int execs_by_clones = 0;
  };

  // A stretch of time on one CPU: the part [from, to) of a run that lasts `length`.
  struct Slice {
    pid_t task = -1;  // -1 when idle.
    int cpu = 0;
    std::uint64_t from = 0;
    std::uint64_t to = 0;
    std::uint64_t length = 0;
    const Work* work = nullptr;
    int busy_cpu = -1;  // Where the work is done, which an uncore PMU sees from another CPU.
    bool ends_on_tick = false;
    bool task_only = false;  // Events on the CPU compete for counters, but gain nothing.
  };

  // open.cpp
  int try_open(const OpenCall& call);
  [[nodiscard]] int check_permission(const perf_event_attr& attr,
                                     const kernel::Location& location) const;
  int place(Event& event) const;
  int choose_pmu(Event& event) const;
  [[nodiscard]] int check_pmu(const Event& event) const;
  [[nodiscard]] int check_breakpoint(const Event& event) const;
  [[nodiscard]] int check_member(const Event& event, const Event& leader) const;
  static bool could_fit(const Event& event, const Event& leader);

  // descriptors.cpp
  Event* find(int fd, const char* operation);
  static void enable(Event& event);
  void remove(Event& event);
  [[nodiscard]] std::vector<std::uint64_t> reading(const Event& event) const;

  // tasks.cpp
  pid_t living(pid_t pid);
  std::vector<Event*> events_on(pid_t pid);
  void detach(pid_t pid);
  [[nodiscard]] bool has_clone(pid_t pid) const;

  // schedule.cpp
  void pass_time(pid_t task, int cpu, std::uint64_t ns, const Work& work);
  void settle(const Event& started);
  bool run_slice(const Slice& slice);
  std::vector<Event*> contenders(const Slice& slice);
  [[nodiscard]] bool can_run_on(const Event& leader, int cpu) const;
  void credit(Event& leader, const Slice& slice, bool running) const;
  [[nodiscard]] std::uint64_t happened(const Event& event, const Slice& slice) const;

  [[nodiscard]] bool has(Defect defect) const { return machine_.defect == defect; }

  Machine machine_;
  CpuSet online_;
  CpuSet affinity_;
  int current_cpu_ = 0;
  std::uint64_t now_ = 0;
  std::uint64_t next_turn_ = 0;
  int next_fd_ = 1'000'000;  // Never reused, and far from any real descriptor.

  std::list<Event> events_;
  std::map<int, Event*> descriptors_;
  std::map<pid_t, Task> tasks_;
  std::map<void*, std::vector<std::uint64_t>> mappings_;

  std::vector<OpenCall> opens_;
  std::size_t reads_ = 0;
  std::size_t mappings_made_ = 0;
  std::size_t controls_ = 0;
  std::size_t background_closes_ = 0;
};

// The CPU of an uncore PMU's cpumask that counts for `cpu`.
int uncore_reader(const Pmu& pmu, int cpu);

}  // namespace forge_stat::fake

namespace forge_stat {
using fake::FakeKernel;
}  // namespace forge_stat
