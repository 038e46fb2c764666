#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "cli/stat_options.hpp"
#include "events/machines.hpp"
#include "fake/fake_kernel.hpp"
#include "session/event_selection.hpp"
#include "tables/writing.hpp"

namespace forge_stat::metrics {

using testing::HasSubstr;

// Binds the metrics of some flags on a fake kernel, and computes them from counts that a test
// gives.
struct MachineUnderTest {
  explicit MachineUnderTest(fake::Machine hardware = fake::x86_machine(),
                            Roots (*write_files)(const TempFolder&) = x86_machine)
      : kernel(std::move(hardware)), roots(write_files(folder)) {}

  void write_table(std::string_view entries) { roots = with_x86_table(folder, roots, entries); }

  void write_pmu_file(std::string_view pmu, std::string_view file, std::string_view content) const {
    folder.write(fmt::format("sys/bus/event_source/devices/{}/{}", pmu, file), content);
  }

  session::EventSelection select(Names flags) {
    flags.emplace_back("true");
    const cli::StatOptions options = cli::parse_stat_options(flags);
    return select_events(options.spec, choose_target(options.spec, roots), {kernel, roots});
  }

  std::string refusal(const Names& flags) {
    return error_of([&] { select(flags); });
  }

  // "a b | c": the events of each group.
  std::string groups(const Names& flags) {
    std::vector<std::string> all;
    for (const events::EventGroup& group : select(flags).groups) {
      Names names;
      for (const events::Event& event : group.members) names.push_back(event.name);
      all.push_back(join(names, " "));
    }
    return join(all, " | ");
  }

  // `counts` has the count of each config, and that of a tool event under kToolTime.
  static constexpr std::uint64_t kToolTime = UINT64_MAX;
  Table measure(const Names& flags, const std::map<std::uint64_t, std::uint64_t>& counts) {
    session::EventSelection selection = select(flags);
    Table table;
    for (const events::Event* event : events_in(selection.groups)) {
      const std::size_t position = table.rows.size();
      Row& row = table.rows.emplace_back(Row{.event = position, .key = {event->name}});
      row.scale = event->scale;
      row.for_topdown = std::ranges::count(selection.for_topdown, position) > 0;
      const auto count =
          counts.find(event->encodings.empty() ? kToolTime : event->encodings[0].attr.config);
      if (count == counts.end() || !event->unavailable.empty()) {
        row.count.status = Status::not_counted;
      } else {
        row.count.value = count->second;
      }
    }
    add_metrics(table, selection.metrics);
    diagnostics = selection.diagnostics;
    add_unique(diagnostics, diagnose_metrics(table));
    return table;
  }

  // "a=1.5 b=n/a", in the order that they were asked for.
  std::string values(const Names& flags, const std::map<std::uint64_t, std::uint64_t>& counts) {
    std::map<std::size_t, std::string> ordered;
    for (const Metric& metric : measure(flags, counts).metrics) {
      ordered[metric.position] =
          metric.label() + "=" + (metric.value ? fmt::format("{:.6g}", *metric.value) : "n/a");
    }
    Names all;
    for (const auto& entry : ordered) all.push_back(entry.second);
    return join(all, " ");
  }

  TempFolder folder;
  FakeKernel kernel;
  Roots roots;
  Diagnostics diagnostics;  // Of the last measurement.
};

}  // namespace forge_stat::metrics
