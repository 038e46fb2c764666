#include "session/instruments/counting/counting.hpp"

#include "base/escape.hpp"
#include "count/blind_spots.hpp"
#include "count/table_builder.hpp"
#include "result/codes.hpp"
#include "session/instruments/counting/task_divider.hpp"

#include <algorithm>

namespace forge_stat::session {
namespace {

class Counting final : public Instrument {
 public:
  Counting(const Spec& spec, const kernel::Machine& machine, const count::Plan& plan)
      : spec_(spec), machine_(machine), plan_(plan) {}

  void attach(const RunStart& run) override {
    if (run.target.kind == attach::Target::Kind::command) command_ = run.command;
    meter_.emplace(machine_, plan_, run.target, command_, run.on_exec);
    tables_.emplace(*meter_, spec_.rows, machine_.roots);
    previous_ = latest_ = meter_->blank_snapshot();
    for (std::size_t event = 0; spec_.strict && event < plan_.events.size(); ++event) {
      const std::string& failure = meter_->counters().failures[event];
      if (failure.empty()) continue;
      throw Error(fmt::format("--strict: {} not supported: {}",
                              quote(plan_.events[event].event.name), failure));
    }
    if (run.target.per_task)
      divider_ = std::make_unique<TaskDivider>(spec_, machine_, *meter_, *tables_);
  }

  void start() override { meter_->start(); }
  void stop() override { meter_->stop(); }
  void add_descriptors(std::vector<pollfd>& fds) const override {
    if (divider_) fds.push_back({divider_->fd(), POLLIN, 0});
  }
  void on_ready() override { divider_->drain(); }
  [[nodiscard]] bool needs_polling() const override { return meter_->needs_polling(); }
  void poll() override { meter_->poll(); }
  void read() override { meter_->read(latest_); }

  void add_to(Interval& interval) override {
    interval.table = tables_->interval(previous_, latest_);
    if (!interval.cut_short.empty()) count::mark_cut_short(interval.table, interval.cut_short);
    previous_ = latest_;
  }

  void detach(RunOutcome& outcome) override {
    if (outcome.timed_out) add_what_ended_earlier();
    outcome.diagnostics.insert(outcome.diagnostics.begin(), meter_->counters().diagnostics.begin(),
                               meter_->counters().diagnostics.end());
    add_unique(outcome.diagnostics, tables_->diagnostics());
    outcome.table = tables_->total(latest_);
    if (!outcome.cut_short.empty()) count::mark_cut_short(outcome.table, outcome.cut_short);
    look_for_blind_spots(outcome);
    if (command_ != nullptr) distrust_inherited_peak(outcome.table);
    if (divider_) divider_->divide(outcome.table, latest_, outcome.diagnostics);
  }

 private:
  // The memory and the switches of tasks that a live parent has reaped are known only at its exit.
  void add_what_ended_earlier() {
    Reading<kernel::Usage>& counted = latest_.usage[0];
    if (!counted || !std::ranges::any_of(plan_.events, count::needs_more_than_times)) return;
    const Reading<kernel::Usage> whole = command_->usage(true);
    if (!whole) {
      counted = whole;
      return;
    }
    kernel::Usage usage = *counted;
    usage.max_rss = whole->max_rss;
    usage.switches = whole->switches;
    counted = usage;
  }

  // Below 2 MiB it is close enough, since hardly any program is smaller.
  void distrust_inherited_peak(Table& table) const {
    constexpr std::uint64_t kSmallestDoubted = std::uint64_t{2} << 20;
    const std::uint64_t inherited = command_->rss_before_exec();
    const std::uint64_t growth_until_exec = std::max(std::uint64_t{1} << 20, inherited / 16);
    for (Row& row : table.rows) {
      if (row.key.tool != Tool::max_rss || !row.count.counted() || inherited < kSmallestDoubted ||
          row.count.value > inherited + growth_until_exec)
        continue;
      row.count = {.status = Status::not_counted};
      row.reason =
          "the command stayed smaller than forge-stat itself, whose size the kernel counts "
          "in its peak; measure it in a run of its own";
    }
  }

  void look_for_blind_spots(RunOutcome& outcome) const {
    const attach::Target& target = meter_->target();
    std::optional<CpuTimes> times;
    if (!latest_.usage.empty() && latest_.usage[0])
      times = {latest_.usage[0]->user_ns, latest_.usage[0]->system_ns};
    if (command_ != nullptr && latest_.window_ns > 0) {
      outcome.command_times = times;
      if (!times)
        outcome.diagnostics.push_back(kTimesUnreadable(latest_.usage[0].failure().reason));
      if (times && target.inherit)
        count::check_against_cpu_times(outcome.table, *times, outcome.diagnostics);
    }
    if (target.kind != attach::Target::Kind::processes) return;
    if (times && target.inherit)
      count::diagnose_low_cpu_times(outcome.table, *times, outcome.diagnostics);
    if (!target.skip_inaccessible && spec_.rows.aggregation == Aggregation::thread) {
      count::diagnose_new_threads(*meter_, machine_.roots, outcome.diagnostics);
    }
  }

  const Spec& spec_;
  const kernel::Machine& machine_;
  const count::Plan& plan_;
  const kernel::Workload* command_ = nullptr;  // Only if it is the target.
  std::optional<count::Meter> meter_;
  std::optional<count::TableBuilder> tables_;
  std::unique_ptr<TaskDivider> divider_;
  count::Snapshot previous_;
  count::Snapshot latest_;
};

}  // namespace

std::unique_ptr<Instrument> counting_instrument(const Spec& spec, const kernel::Machine& machine,
                                                const count::Plan& plan) {
  return std::make_unique<Counting>(spec, machine, plan);
}

}  // namespace forge_stat::session
