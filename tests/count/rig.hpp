#pragma once

#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/format.hpp"
#include "base/text.hpp"
#include "count/table_builder.hpp"
#include "events/machines.hpp"
#include "events/resolver.hpp"
#include "fake/fake_kernel.hpp"
#include "support/mentions.hpp"

namespace forge_stat {

inline constexpr pid_t kTask = 100;
inline constexpr std::uint64_t kMs = kMillisecond;

// The whole counting engine on a fake kernel. Unless a test changes it, the target is a command,
// kTask, that has not yet called exec.
struct Rig {
  explicit Rig(fake::Machine hardware = fake::x86_machine(),
               Roots (*write_files)(const TempFolder&) = x86_machine)
      : kernel(std::move(hardware)), machine{kernel, write_files(folder)} {
    add_task({kTask});
  }

  void add_task(const TaskFixture& task) {
    kernel.spawn(task.tid);
    write_task(folder, task);
  }

  // Every online CPU, if none is given.
  void count_cpus(std::vector<int> cpus = {}) {
    target = {.kind = attach::Target::Kind::cpus, .cpus = CpuSet(std::move(cpus))};
    attach::validate(target, machine.roots);
  }

  // Given cgroups, the events are repeated for each.
  void prepare(std::string_view events) {
    meter.reset();
    plan.reset();
    events::Resolver resolver(machine.roots, resolve_options);
    std::vector<events::EventGroup> typed;
    for (const std::string& cgroup : cgroups) {
      for (events::EventGroup& group : resolver.resolve(events, filter)) {
        for (events::Event& event : group.members) event.cgroup = cgroup;
        typed.push_back(std::move(group));
      }
    }
    plan.emplace(count::make_plan(machine, std::move(typed), target, resolver.core_types()));
  }

  void open() { meter.emplace(machine, *plan, target, nullptr, is_command()); }

  void start(std::string_view events) {
    prepare(events);
    open();
    meter->start();
    if (is_command()) kernel.exec(kTask);
  }

  // The message of the Error that starting throws.
  std::string refusal(std::string_view events) {
    try {
      start(events);
    } catch (const Error& error) {
      return error.what();
    }
    return "no error";
  }

  count::Snapshot snapshot() {
    count::Snapshot now = meter->blank_snapshot();
    meter->read(now);
    return now;
  }

  Table total(const count::RowOptions& options = {}) {
    return count::TableBuilder(*meter, options, machine.roots).total(snapshot());
  }

  // The plan's kernel groups, as positions among the typed events: "0 1 | 2".
  [[nodiscard]] std::string groups() const {
    std::vector<std::string> all;
    for (const count::KernelGroup& group : plan->groups) {
      std::vector<std::string> members;
      for (const auto& member : group.members) members.push_back(std::to_string(member.event));
      all.push_back(join(members, " "));
    }
    return join(all, " | ");
  }

  // A line for each diagnostic of the plan and the counters. A warning begins with "!".
  [[nodiscard]] std::string diagnostics() const {
    Diagnostics all = plan->diagnostics;
    if (meter) add_unique(all, meter->counters().diagnostics);
    std::string text;
    for (const Diagnostic& diagnostic : all)
      text += (diagnostic.is_warning() ? "!" : "") + diagnostic.message() + "\n";
    return text;
  }

  [[nodiscard]] bool is_command() const { return target.kind == attach::Target::Kind::command; }

  TempFolder folder;
  FakeKernel kernel;
  kernel::Machine machine;
  attach::Target target{.ids = {kTask}};
  events::ResolveOptions resolve_options;
  std::string filter;
  std::vector<std::string> cgroups{""};
  std::optional<count::Plan> plan;
  std::optional<count::Meter> meter;
};

// "7", "7@50%" if it ran for half the time, "uncounted" or "unsupported".
inline std::string shown(const EventCount& count) {
  if (count.status == Status::not_supported) return "unsupported";
  if (count.status == Status::not_counted) return "uncounted";
  if (count.ran_throughout()) return std::to_string(count.value);
  return fmt::format("{}@{:.0f}%", count.value, 100 * count.running_share());
}

// Each row's count, after its place and number of CPUs if it has one: "S0/2=7 S1/2=0".
inline std::string shown(const Table& table) {
  std::vector<std::string> cells;
  for (const Row& row : table.rows) {
    const Aggregate& place = row.aggregate;
    cells.push_back((place.id.empty() ? "" : fmt::format("{}/{}=", place.id, place.cpus)) +
                    shown(row.count));
  }
  return join(cells, " ");
}

inline std::string repeated(const std::string& text, std::size_t times,
                            std::string_view separator = ",") {
  return join(std::vector(times, text), separator);
}

inline std::string group_of(std::size_t size, const std::string& event = "instructions") {
  return "{" + repeated(event, size) + "}";
}

}  // namespace forge_stat
