#include "session/instruments/counting/counting.hpp"

#include "base/escape.hpp"
#include "count/blind_spots.hpp"
#include "count/table_builder.hpp"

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
  }

  void start() override { meter_->start(); }
  void stop() override { meter_->stop(); }
  [[nodiscard]] bool needs_polling() const override { return meter_->needs_polling(); }
  void poll() override { meter_->poll(); }
  void read() override { meter_->read(latest_); }

  void add_to(Interval& interval) override {
    interval.table = tables_->interval(previous_, latest_);
    if (interval.cut_short) count::mark_cut_short(interval.table);
    previous_ = latest_;
  }

  void detach(RunOutcome& outcome) override {
    // Memory and switches of the tasks that ended earlier are known only now.
    if (outcome.timed_out) {
      const kernel::Usage whole = command_->usage(true);
      latest_.usage[0].max_rss = whole.max_rss;
      latest_.usage[0].switches = whole.switches;
    }
    outcome.diagnostics.insert(outcome.diagnostics.begin(), meter_->counters().diagnostics.begin(),
                               meter_->counters().diagnostics.end());
    outcome.table = tables_->total(latest_);
    if (outcome.cut_short) count::mark_cut_short(outcome.table);
    look_for_blind_spots(outcome);
  }

 private:
  void look_for_blind_spots(RunOutcome& outcome) const {
    const attach::Target& target = meter_->target();
    const auto times = [&] {
      return CpuTimes{latest_.usage[0].user_ns, latest_.usage[0].system_ns};
    };
    if (command_ != nullptr && latest_.window_ns > 0) {
      outcome.command_times = times();
      if (target.inherit)
        count::check_against_cpu_times(outcome.table, times(), outcome.diagnostics);
    }
    if (target.kind != attach::Target::Kind::processes) return;
    if (target.inherit && !latest_.usage.empty())
      count::diagnose_low_cpu_times(outcome.table, times(), outcome.diagnostics);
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
  count::Snapshot previous_;
  count::Snapshot latest_;
};

}  // namespace

std::unique_ptr<Instrument> counting_instrument(const Spec& spec, const kernel::Machine& machine,
                                                const count::Plan& plan) {
  return std::make_unique<Counting>(spec, machine, plan);
}

}  // namespace forge_stat::session
