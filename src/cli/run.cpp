#include "cli/run.hpp"

#include <poll.h>

#include <algorithm>
#include <cerrno>

#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "cli/schedule.hpp"
#include "count/blind_spots.hpp"
#include "count/sheet.hpp"
#include "kernel/exec_watch.hpp"
#include "kernel/task_watch.hpp"

namespace forge_stat::impl {
namespace {

constexpr std::size_t kMostExecWatches = 16;

void wait_until(std::span<pollfd> fds, std::uint64_t deadline) {
  const timespec timeout = to_timespec(deadline - std::min(deadline, monotonic_ns()));
  ppoll(fds.data(), fds.size(), deadline == Schedule::kNever ? nullptr : &timeout, nullptr);
}

// Returns the last signal that asked us to stop, or 0.
int forward_interruptions(ProcessState& process, const Workload* workload) {
  int signal = 0;
  while (const auto interruption = process.take_interruption()) {
    signal = interruption->signal;
    if (workload != nullptr) workload->forward(*interruption);
  }
  return signal;
}

std::unique_ptr<Workload> launch(const RunContext& context) {
  if (!context.program) return nullptr;
  const std::vector<PlannedEvent>& events = context.plan.events;
  const bool measures_memory = std::any_of(events.begin(), events.end(), [](const auto& planned) {
    return planned.event.tool == Tool::max_rss;
  });
  return std::make_unique<Workload>(*context.program, context.process, measures_memory);
}

// Reading /proc takes descriptors, and a file that cannot be opened looks like a task that is gone.
void require_spare_descriptors() {
  if (check_spare_descriptors(4) != 0) throw too_few_descriptors(EMFILE, sysconf(_SC_OPEN_MAX));
}

Target with_command(Target target, const Workload* workload) {
  if (target.kind == Target::Kind::command) target.ids = {workload->pid()};
  return target;
}

class Run {
 public:
  explicit Run(const RunContext& context)
      : context_(context),
        window_(context.options.window),
        control_(context.attendants.control),
        output_(context.attendants.output),
        trace_(context.attendants.trace),
        workload_(launch(context)),
        target_(with_command(context.target, workload_.get())),
        counts_command_(target_.kind == Target::Kind::command),
        meter_(context.machine, context.plan, target_, counts_command_ ? workload_.get() : nullptr,
               counts_command_ && window_.starts_at_once()),
        sheet_(meter_, context.options.sheet, context.machine.roots),
        previous_(meter_.blank_snapshot()),
        latest_(previous_) {
    outcome_.diagnostics = meter_.counters().diagnostics;
    if (context.options.strict) reject_flaws_in_advance();
    if (!target_.counts_cpus() && !target_.skip_inaccessible) watch_tasks();
    if (trace_ != nullptr) {
      trace_->attach(target_, workload_.get(), counts_command_ && window_.starts_at_once());
    }
    // For a command alone, the meter has just made sure of that.
    if (!counts_command_ || trace_ != nullptr) require_spare_descriptors();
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
    if (!counts_command_) tasks_.emplace(target_.ids, target_.kind == Target::Kind::threads);
    const bool uses_kernel = !context_.plan.groups.empty() || trace_ != nullptr;
    if (!uses_kernel || target_.ids.size() > kMostExecWatches) return;
    for (const pid_t id : target_.ids) execs_.emplace_back(context_.machine.kernel, id);
  }

  void reject_flaws_in_advance() const {
    for (std::size_t event = 0; event < context_.plan.events.size(); ++event) {
      const std::string& failure = meter_.counters().failures[event];
      if (failure.empty()) continue;
      throw Error(fmt::format("--strict: {} not supported: {}",
                              quote(context_.plan.events[event].event.name), failure));
    }
  }

  // The counters are innermost, so that they see none of the samplers' switching.
  void open_window() {
    if (trace_ != nullptr) trace_->start();
    meter_.start();
  }

  void close_window() {
    meter_.stop();
    if (trace_ != nullptr) trace_->stop();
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
    if (tasks_ || (target_.skip_inaccessible && meter_.needs_polling())) schedule_.polled(start, 0);
  }

  bool is_over() {
    if (time_is_up_) return true;
    if (workload_ && workload_->ended()) {
      meter_.poll();
      workload_->reap();
      outcome_.status = workload_->status().value_or(0);
      return true;
    }
    if (tasks_ && tasks_->all_gone()) {
      if (workload_) diagnostic("the target exited, so the command was ended too");
      return true;
    }
    return !workload_ &&
           (outcome_.interrupted_by != 0 || (output_ != nullptr && output_->failed()));
  }

  void wait() {
    fds_ = {{context_.process.signal_fd(), POLLIN, 0},
            {control_ != nullptr ? control_->fd() : -1, POLLIN, 0},
            {tasks_ ? tasks_->fd() : -1, POLLIN, 0}};
    const std::size_t first_exec = fds_.size();
    for (const ExecWatch& watch : execs_) fds_.push_back({watch.fd(), 0, 0});
    const auto first_ring = static_cast<std::ptrdiff_t>(fds_.size());
    if (trace_ != nullptr) trace_->capture().add_descriptors(fds_);
    wait_until(fds_, schedule_.next());

    const auto ready = [](const pollfd& fd) { return fd.revents != 0; };
    if (trace_ != nullptr && std::any_of(fds_.begin() + first_ring, fds_.end(), ready)) {
      trace_->capture().drain();
    }
    if (fds_[0].revents != 0) {
      const int signal = forward_interruptions(context_.process, workload_.get());
      if (signal != 0) outcome_.interrupted_by = signal;
    }
    if (fds_[1].revents != 0) obey_control();
    for (std::size_t i = 0; i < execs_.size(); ++i) {
      if (fds_[first_exec + i].revents != 0) execs_[i].hung_up();
    }
  }

  void obey_control() {
    for (const std::string& command : control_->receive()) {
      if (command == "enable") {
        open_window();
      } else if (command == "disable") {
        close_window();
      } else if (command != "ping") {
        diagnostic("--control ignored commands other than enable, disable and ping");
        continue;
      }
      control_->acknowledge();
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
      meter_.read(latest_);
      emit_interval(monotonic_ns());
      schedule_.ticked(monotonic_ns());
    }
    if (now >= schedule_.poll_at) {
      // Unlike the wall clock, this does not take a wait for the CPU to be work.
      const std::uint64_t before = thread_cpu_ns();
      meter_.poll();
      schedule_.polled(monotonic_ns(), thread_cpu_ns() - before);
      if (!meter_.needs_polling() && !tasks_->needs_polling()) schedule_.poll_at = Schedule::kNever;
    }
  }

  void emit_interval(std::uint64_t now) {
    Table table = sheet_.interval(previous_, latest_);
    mark_if_cut_short(table);
    // The total speaks for everything else that befalls a row.
    if (ticks_ <= 1) {
      std::vector<Row> unsupported = table.rows;
      std::erase_if(unsupported,
                    [](const Row& row) { return row.count.status != Status::not_supported; });
      add_unique(outcome_.diagnostics, diagnose_rows(unsupported));
    }
    const std::uint64_t time_ns = now - std::min(now, schedule_.origin);
    const std::string sampled = trace_ != nullptr ? trace_->interval(time_ns) : "";
    if (trace_ != nullptr && time_ns > drawn_ns_) {
      trace_->reports().draw_counts(table, schedule_.origin + std::exchange(drawn_ns_, time_ns),
                                    now);
    }
    if (context_.attendants.on_interval) context_.attendants.on_interval(table, time_ns);
    if (output_ != nullptr) output_->report(sampled);
    previous_ = latest_;
  }

  void finish() {
    close_window();
    const std::uint64_t end = monotonic_ns();
    meter_.read(latest_);
    if (workload_ && !workload_->status()) {
      workload_->terminate();
      outcome_.timed_out = counts_command_;
      // Memory and switches of the tasks that ended earlier are known only now.
      if (counts_command_) {
        const Usage whole = workload_->usage(true);
        latest_.usage[0].max_rss = whole.max_rss;
        latest_.usage[0].switches = whole.switches;
      }
    }
    if (trace_ != nullptr) trace_->capture().detach(is_cut_short());
    if (window_.interval > 0) emit_interval(end);
    outcome_.table = sheet_.total(latest_);
    mark_if_cut_short(outcome_.table);
    if (counts_command_ && latest_.window_ns > 0) {
      outcome_.command_times = {latest_.usage[0].user_ns, latest_.usage[0].system_ns};
      if (target_.inherit)
        cross_check(outcome_.table, *outcome_.command_times, outcome_.diagnostics);
    }
    if (target_.kind == Target::Kind::processes && target_.inherit && !latest_.usage.empty()) {
      note_lost_times(outcome_.table, {latest_.usage[0].user_ns, latest_.usage[0].system_ns},
                      outcome_.diagnostics);
    }
    if (target_.kind == Target::Kind::processes && !target_.skip_inaccessible &&
        context_.options.sheet.aggregation == Aggregation::thread) {
      note_new_threads(meter_, context_.machine.roots, outcome_.diagnostics);
    }
  }

  [[nodiscard]] bool is_cut_short() const {
    const bool seen = std::any_of(execs_.begin(), execs_.end(),
                                  [](const ExecWatch& watch) { return watch.counting_stopped(); });
    return seen || (counts_command_ && context_.program->stops_counting);
  }

  void mark_if_cut_short(Table& table) const {
    if (is_cut_short()) mark_cut_short(table);
  }

  void diagnostic(std::string text) {
    const Diagnostic added = todo(std::move(text));
    add_unique(outcome_.diagnostics, {&added, 1});
  }

  const RunContext& context_;
  const WindowOptions& window_;
  ControlChannel* const control_;
  Output* const output_;
  LiveTrace* const trace_;
  std::unique_ptr<Workload> workload_;
  const Target target_;
  const bool counts_command_;
  Meter meter_;
  const Sheet sheet_;
  Snapshot previous_;
  Snapshot latest_;

  std::optional<TaskWatch> tasks_;
  std::vector<ExecWatch> execs_;
  std::vector<pollfd> fds_;
  Schedule schedule_;
  std::uint64_t ticks_ = 0;
  std::uint64_t drawn_ns_ = 0;  // The end of the last interval, from the origin.
  bool time_is_up_ = false;
  RunOutcome outcome_;
};

}  // namespace

RunOutcome run_once(const RunContext& context) {
  // Attaching reads /proc before it opens any event.
  if (context.target.kind == Target::Kind::processes) require_spare_descriptors();
  return Run(context).go();
}

RunOutcome run_hook(const std::string& command, ProcessState& process) {
  const Executable shell{"/bin/sh", {"sh", "-c", command}};
  const NoAdoption leftovers_are_not_ours;
  Workload hook(shell, process);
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

}  // namespace forge_stat::impl
