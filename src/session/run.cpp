#include "session/run.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "analysis/spikes.hpp"
#include "attach/descriptor_limit.hpp"
#include "base/arithmetic.hpp"
#include "base/file.hpp"
#include "base/write.hpp"
#include "kernel/exec_watch.hpp"
#include "kernel/task_watch.hpp"
#include "result/codes.hpp"
#include "session/schedule.hpp"

namespace forge_stat::session {
namespace {

void wait_until(std::span<pollfd> fds, std::uint64_t deadline) {
  const timespec timeout = to_timespec(minus_or_zero(deadline, monotonic_ns()));
  ppoll(fds.data(), fds.size(), deadline == Schedule::kNever ? nullptr : &timeout, nullptr);
}

// Returns the last signal that asked us to stop, or 0.
int forward_interruptions(kernel::ProcessState& process, const kernel::Workload* workload) {
  int signal = 0;
  while (const auto interruption = process.take_interruption()) {
    signal = interruption->signal;
    if (workload != nullptr) workload->forward(*interruption);
  }
  return signal;
}

// Reading /proc takes descriptors, and a file that cannot be opened looks like a task that is gone.
void require_spare_descriptors() {
  if (check_spare_descriptors(4) != 0)
    throw attach::too_few_descriptors(EMFILE, sysconf(_SC_OPEN_MAX));
}

attach::Target with_command(attach::Target target, const kernel::Workload* workload) {
  if (target.kind == attach::Target::Kind::command) target.ids = {workload->pid()};
  return target;
}

class Run {
 public:
  explicit Run(const RunContext& context)
      : context_(context),
        window_(context.window),
        instruments_(context.instruments),
        workload_(context.program ? std::make_unique<kernel::Workload>(
                                        *context.program, context.process, context.measures_memory)
                                  : nullptr),
        target_(with_command(context.target, workload_.get())),
        counts_command_(target_.kind == attach::Target::Kind::command) {
    const RunStart start{target_, workload_.get(), counts_command_ && window_.starts_at_once()};
    for (Instrument* instrument : instruments_) instrument->attach(start);
    if (!target_.counts_cpus()) watch_tasks();
    // For a command alone, the counters have just made sure of that.
    if (!counts_command_ || instruments_.size() > 1) require_spare_descriptors();
  }

  RunOutcome go() {
    begin();
    while (!is_over()) {
      wait();
      keep_schedule();
    }
    finish();
    return std::move(outcome_);
  }

 private:
  void watch_tasks() {
    if (!counts_command_ && !target_.skip_inaccessible)
      tasks_.emplace(target_.ids, target_.kind == attach::Target::Kind::threads);
    if (!context_.uses_kernel_events) return;
    for (const pid_t id : attach::tasks_of(target_, context_.machine.roots))
      execs_.emplace_back(context_.machine.kernel, id);
  }

  void tell_each(void (Instrument::*what)()) {
    for (Instrument* instrument : instruments_) (instrument->*what)();
  }

  void open_window() {
    for (std::size_t i = instruments_.size(); i > 0; --i) instruments_[i - 1]->start();
  }
  void close_window() { tell_each(&Instrument::stop); }

  [[nodiscard]] bool instruments_need_polling() const {
    return std::ranges::any_of(instruments_, &Instrument::needs_polling);
  }

  void begin() {
    std::uint64_t start = monotonic_ns();
    if (window_.starts_at_once()) open_window();
    if (workload_) {
      workload_->release();
      // A disable that came before the exec would be undone by it.
      if (window_.interval > 0 || window_.delay > 0 || window_.control) {
        workload_->wait_for_exec();
        if (counts_command_) start = workload_->exec_ns().value_or(start);
      }
    }
    schedule_ = Schedule::from(start, window_);
    interval_start_ = schedule_.origin;
    if (window_.interval > 0 && window_.timeout > 0) hurry_writes(schedule_.stop_at);
    if (tasks_ || (target_.skip_inaccessible && instruments_need_polling()))
      schedule_.polled(start, 0);
  }

  bool is_over() {
    if (time_is_up_) return true;
    if (workload_ && workload_->ended()) {
      tell_each(&Instrument::poll);
      workload_->reap();
      note_end_of_command();
      return true;
    }
    if (tasks_ && tasks_->all_gone()) {
      if (workload_) add_unique(outcome_.diagnostics, kTargetExited());
      return true;
    }
    return !workload_ && (outcome_.interrupted_by != 0 || context_.observer.failed());
  }

  void note_end_of_command() {
    try {
      outcome_.status = workload_->status().value_or(0);
    } catch (const kernel::LaunchError&) {
      // The instruments may still have to report on earlier runs.
      close_window();
      for (Instrument* instrument : instruments_) instrument->detach(outcome_);
      throw;
    }
    if (!counts_command_ || !target_.inherit || outcome_.interrupted_by != 0) return;
    if (Names names = workload_->left_running(); !names.empty()) {
      std::ranges::sort(names);
      names.erase(std::unique(names.begin(), names.end()), names.end());
      outcome_.diagnostics.push_back(kLeftRunning(std::move(names)));
    }
  }

  // Adds the descriptors of one source to this round of waiting.
  template <typename Add>
  void watch(Add add_descriptors, std::function<void()> on_ready) {
    const std::size_t first = fds_.size();
    add_descriptors();
    watches_.push_back({first, fds_.size() - first, std::move(on_ready)});
  }

  void watch(int fd, short events, std::function<void()> on_ready) {
    watch([&] { fds_.push_back({fd, events, 0}); }, std::move(on_ready));
  }

  void wait() {
    fds_.clear();
    watches_.clear();
    for (Instrument* instrument : instruments_) {
      watch([&] { instrument->add_descriptors(fds_); }, [instrument] { instrument->on_ready(); });
    }
    watch(context_.process.signal_fd(), POLLIN, [this] {
      const int signal = forward_interruptions(context_.process, workload_.get());
      if (signal == 0) return;
      outcome_.interrupted_by = signal;
      // Ctrl-C is the usual end of a count, and its report may go to a pager.
      if (signal != SIGINT || is_stalled()) hurry_writes();
    });
    watch(context_.observer.stalled_fd(), POLLOUT, [this] { context_.observer.on_writable(); });
    if (context_.control != nullptr)
      watch(context_.control->fd(), POLLIN, [this] { obey_control(); });
    if (tasks_) watch(tasks_->fd(), POLLIN, [] {});  // is_over() asks it.
    for (kernel::ExecWatch& exec : execs_) watch(exec.fd(), 0, [&exec] { exec.hung_up(); });

    wait_until(fds_, schedule_.next());
    for (const auto& [first, size, on_ready] : watches_) {
      const auto is_ready = [](const pollfd& fd) { return fd.revents != 0; };
      if (std::ranges::any_of(std::span(fds_).subspan(first, size), is_ready)) on_ready();
    }
  }

  [[nodiscard]] bool is_stalled() const { return context_.observer.stalled_fd() >= 0; }

  void obey_control() {
    for (const std::string& command : context_.control->receive()) {
      if (command == "enable") {
        open_window();
      } else if (command == "disable") {
        close_window();
      } else if (command != "ping") {
        add_unique(outcome_.diagnostics, kControlIgnored());
        continue;
      }
      context_.control->acknowledge();
    }
  }

  void keep_schedule() {
    const std::uint64_t now = monotonic_ns();
    if (now >= schedule_.enable_at) {
      schedule_.enable_at = Schedule::kNever;
      open_window();
    }
    const bool ticks = now >= schedule_.tick_at;
    // The last interval is printed by finish(), so that the intervals add up to the total.
    time_is_up_ = now >= schedule_.stop_at || (ticks && ++ticks_ == window_.interval_count);

    if (time_is_up_) return;
    if (ticks) {
      // While the reader stalls, the interval grows instead of our memory. No count is lost.
      if (!is_stalled()) {
        tell_each(&Instrument::read);
        emit_interval(monotonic_ns());
      }
      schedule_.ticked(monotonic_ns());
    }
    if (now >= schedule_.poll_at) {
      // Unlike the wall clock, this does not take a wait for the CPU to be work.
      const std::uint64_t before = thread_cpu_ns();
      tell_each(&Instrument::poll);
      schedule_.polled(monotonic_ns(), thread_cpu_ns() - before);
      if (!instruments_need_polling() && !tasks_->needs_polling())
        schedule_.poll_at = Schedule::kNever;
    }
  }

  void emit_interval(std::uint64_t now) {
    Interval interval{interval_start_, now, minus_or_zero(now, schedule_.origin), cut_short()};
    interval_start_ = std::max(interval_start_, now);
    for (Instrument* instrument : instruments_) instrument->add_to(interval);
    explain_gaps(interval.table);
    spikes_.look_at(interval.sections, interval.time_ns);

    context_.on_interval(interval);
  }

  // An interval can lack a value that the total has, and its row has no room for the reason.
  void explain_gaps(const Table& interval) {
    for (const Row& row : interval.rows) {
      if (row.count.is_coarse()) add_unique(outcome_.diagnostics, kCoarseIntervals());
      // An interval in which counting was off needs no explaining.
      if (row.count.counted() || interval.elapsed_ns == 0) continue;
      gaps_.try_emplace(row.event, row);
    }
  }

  void finish() {
    close_window();
    const std::uint64_t end = monotonic_ns();
    tell_each(&Instrument::read);
    for (const kernel::ExecWatch& watch : execs_) {
      if (std::string doubt = watch.doubt(); !doubt.empty())
        add_unique(outcome_.diagnostics, kExecNotWatched(std::move(doubt)));
    }
    if (workload_ && !workload_->status()) {
      workload_->terminate();
      outcome_.timed_out = counts_command_;
    }
    outcome_.cut_short = cut_short();
    for (Instrument* instrument : instruments_) instrument->detach(outcome_);
    if (window_.interval == 0) return;
    emit_interval(end);
    Diagnostics gaps;
    for (const Row& total : outcome_.table.rows) {
      const auto gap = gaps_.extract(total.event);
      if (!gap || !total.count.counted()) continue;
      const Row& row = gap.mapped();
      const bool never = row.count.status == Status::not_supported;
      add_for_name(gaps, never ? kNotSupported({}, row.reason) : kMissingIntervals({}, row.reason),
                   row.key.label());
    }
    add_unique(outcome_.diagnostics, gaps);
  }

  [[nodiscard]] std::vector<pid_t> cut_short() const {
    if (counts_command_ && context_.program->stops_counting) return target_.ids;
    std::vector<pid_t> tasks;
    for (const kernel::ExecWatch& watch : execs_) {
      if (watch.counting_stopped()) tasks.push_back(watch.pid());
    }
    return tasks;
  }

  struct Watch {
    std::size_t first;  // In fds_.
    std::size_t size;
    std::function<void()> on_ready;
  };

  const RunContext& context_;
  const WindowOptions& window_;
  const std::span<Instrument* const> instruments_;
  std::unique_ptr<kernel::Workload> workload_;
  const attach::Target target_;
  const bool counts_command_;
  std::optional<kernel::TaskWatch> tasks_;
  std::vector<kernel::ExecWatch> execs_;
  std::vector<pollfd> fds_;
  std::vector<Watch> watches_;
  Schedule schedule_;
  std::uint64_t ticks_ = 0;
  std::uint64_t interval_start_ = 0;
  std::map<std::size_t, Row> gaps_;  // For each event, its first row without a value.
  analysis::SpikeFinder spikes_;
  bool time_is_up_ = false;
  RunOutcome outcome_;
};

}  // namespace

RunOutcome run_once(const RunContext& context) {
  // Attaching reads /proc before it opens any event.
  if (context.target.kind == attach::Target::Kind::processes) require_spare_descriptors();
  return Run(context).go();
}

RunOutcome run_hook(const std::string& command, kernel::ProcessState& process) {
  const kernel::Executable shell{"/bin/sh", {"sh", "-c", command}};
  const kernel::SubreaperPause leftovers_are_not_ours;
  kernel::Workload hook(shell, process);
  hook.release();
  RunOutcome outcome;
  while (!hook.ended()) {
    pollfd signals{process.signal_fd(), POLLIN, 0};
    wait_until({&signals, 1}, Schedule::kNever);
    if (const int signal = forward_interruptions(process, &hook)) outcome.interrupted_by = signal;
  }
  hook.reap();
  outcome.status = hook.status().value_or(0);
  return outcome;
}

}  // namespace forge_stat::session
