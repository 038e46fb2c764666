#include "count/meter.hpp"

#include <algorithm>
#include <map>

#include "base/clock.hpp"

namespace forge_stat::count {
namespace {

bool needs_clock(const attach::PlannedEvent& planned) {
  return planned.source == attach::Source::rusage ||
         (planned.source == attach::Source::tool && planned.event.tool != Tool::duration_time);
}

}  // namespace

bool needs_more_than_times(const attach::PlannedEvent& planned) {
  return planned.source == attach::Source::rusage || planned.event.tool == Tool::max_rss;
}

Meter::Meter(const kernel::Machine& machine, const Plan& plan, const attach::Target& target,
             const kernel::Workload* command, bool on_exec)
    : plan_(plan),
      target_(target),
      command_(command),
      counters_(open_counters(machine, plan, target, on_exec)),
      clock_of_event_(plan.events.size()),
      awaits_exec_(on_exec && command != nullptr) {
  add_clocks(machine);
  if (target.user_space_reads) user_space_reader_ = UserSpaceReader::try_on(counters_, plan);
}

void Meter::add_clocks(const kernel::Machine& machine) {
  const std::vector<kernel::Location>& locations = counters_.locations;
  const bool detailed = std::ranges::any_of(plan_.events, needs_more_than_times);
  std::map<std::string, std::size_t> clock_of_cgroup;
  if (command_ != nullptr) {
    clocks_.emplace_back(command_usage(*command_, detailed), locations.size());
    if (target_.inherit) clock_of_cgroup[""] = 0;
  }
  for (std::size_t event = 0; event < plan_.events.size(); ++event) {
    if (!needs_clock(plan_.events[event])) continue;
    const std::string& cgroup = plan_.events[event].event.cgroup;
    const auto [clock, added] = clock_of_cgroup.try_emplace(cgroup, clocks_.size());
    clock_of_event_[event] = clock->second;
    if (!added) continue;
    clocks_.emplace_back(cgroup.empty() ? target_usage(machine.roots, target_, locations, detailed)
                                        : cgroup_usage(machine.roots, cgroup),
                         locations.size());
  }
}

void Meter::start() noexcept {
  if (std::exchange(running_, true)) return;
  ++windows_;
  for (ToolClock& clock : clocks_) clock.start();
  opened_at_ = monotonic_ns();
  user_space_reader_ ? user_space_reader_->start() : counters_.enable();
  if (target_.counts_cpus()) all_on_since_ = counters_.kernel->now_ns();
}

std::uint64_t Meter::all_on_ns() const noexcept {
  return all_on_earlier_ns_ + (all_on_since_ ? counters_.kernel->now_ns() - *all_on_since_ : 0);
}

void Meter::stop() noexcept {
  if (!std::exchange(running_, false)) return;
  if (all_on_since_) {
    all_on_earlier_ns_ = all_on_ns();
    all_on_since_.reset();
  }
  user_space_reader_ ? user_space_reader_->stop() : counters_.disable();
  const std::uint64_t opened = opened_at();
  accumulated_ns_ += monotonic_ns() - opened;
  for (ToolClock& clock : clocks_) clock.stop();
  awaits_exec_ = false;
}

std::uint64_t Meter::opened_at() noexcept {
  return awaits_exec_ ? command_->exec_ns().value_or(opened_at_) : opened_at_;
}

Snapshot Meter::blank_snapshot() const {
  return {std::vector<std::uint64_t>(counters_.reading_size()),
          std::vector<Reading<kernel::Usage>>(clocks_.size() * counters_.locations.size())};
}

void Meter::read(Snapshot& into) noexcept {
  into.all_on_before_ns = all_on_ns();
  user_space_reader_ ? user_space_reader_->read(into.reading, running_)
                     : counters_.read(into.reading);
  into.all_on_after_ns = all_on_ns();
  into.windows = windows_;
  into.window_ns = accumulated_ns_;
  if (running_) {
    const std::uint64_t opened = opened_at();
    into.window_ns += monotonic_ns() - opened;
  }
  auto next = into.usage.begin();
  for (ToolClock& clock : clocks_) {
    clock.update();
    next = std::copy(clock.totals().begin(), clock.totals().end(), next);
  }
}

bool Meter::needs_polling() const {
  return std::ranges::any_of(clocks_, &ToolClock::needs_polling);
}

void Meter::poll() noexcept {
  for (ToolClock& clock : clocks_) {
    if (clock.needs_polling()) clock.update();
  }
}

}  // namespace forge_stat::count
