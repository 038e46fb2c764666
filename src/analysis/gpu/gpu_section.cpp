#include "analysis/gpu/gpu_report.hpp"

#include "base/escape.hpp"
#include "report/counts/cells.hpp"
#include "report/json.hpp"
#include "report/text_table.hpp"
#include "report/timeline/timeline_writer.hpp"

namespace forge_stat::analysis {
namespace {

constexpr std::size_t kGpuLines = 8;

std::string client_label(const GpuClientName& name) {
  return name.pid ? fmt::format("{}:{}", name.comm, *name.pid) : name.comm;
}

template <typename Item, typename Label>
std::string loads_text(const std::vector<Item>& items, std::string_view noun,
                       std::uint64_t window_ns, Label label) {
  report::TextTable table({fmt::format("<{}", noun), "jobs", "busy", "used", "p50", "p99", "max",
                           "queued", "blocked", "behind", "mean depth", "peak"});
  for (const Item& item : report::first_of(items, kGpuLines)) {
    const GpuReport::Load& load = item.load;
    const auto known = [&](std::uint64_t ns) {
      return load.execution.count > 0 ? report::duration_text(ns) : "-";
    };
    table.add({label(item), fmt::format("{}", load.execution.count), known(load.execution.total_ns),
               report::percent_text(load.execution.total_ns, window_ns),
               known(load.execution.p50_ns), known(load.execution.p99_ns),
               known(load.execution.max_ns), known(load.queued.total_ns), known(load.blocked_ns),
               known(load.behind.total_ns), fmt::format("{:.2f}", load.depth_mean),
               fmt::format("{}", load.depth_max)});
  }
  return items.empty()
             ? ""
             : table.text() + report::more_line(items.size(), kGpuLines, fmt::format("{}s", noun)) +
                   '\n';
}

std::string blockers_text(const GpuReport& report) {
  std::string text;
  for (const GpuReport::Client& client : report::first_of(report.clients, kGpuLines)) {
    for (const GpuReport::Blocker& blocker : report::first_of(client.blockers, 2)) {
      const std::string whose =
          blocker.client
              ? fmt::format("jobs of {} on {}", client_label(*blocker.client), blocker.ring)
              : "fences from outside the trace";
      text += printable(fmt::format("   {} was blocked {} times, for {}, by {}",
                                    client_label(client.name), blocker.waits,
                                    report::duration_text(blocker.ns), whose)) +
              '\n';
    }
  }
  return text.empty() ? "" : text + '\n';
}

Json load_json(Json object, const GpuReport::Load& load, std::uint64_t window_ns) {
  const Latencies& execution = load.execution;
  const auto known = [&](std::uint64_t ns) { return execution.count > 0 ? Json(ns) : Json(); };
  object.update(Json{{"jobs", execution.count},
                     {"busy_ns", execution.total_ns},
                     {"utilisation", window_ns > 0 ? Json(static_cast<double>(execution.total_ns) /
                                                          static_cast<double>(window_ns))
                                                   : Json()},
                     {"exec_p50_ns", known(execution.p50_ns)},
                     {"exec_p99_ns", known(execution.p99_ns)},
                     {"exec_max_ns", known(execution.max_ns)},
                     {"queued_ns", load.queued.total_ns},
                     {"queued_max_ns", known(load.queued.max_ns)},
                     {"blocked_ns", load.blocked_ns},
                     {"behind_ns", load.behind.total_ns},
                     {"behind_max_ns", known(load.behind.max_ns)},
                     {"depth_mean", load.depth_mean},
                     {"depth_max", load.depth_max}});
  return object;
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json blocker_json(const GpuReport::Blocker& blocker) {
  const GpuClientName name = blocker.client.value_or(GpuClientName());
  return Json::object({{"pid", name.pid},
                       {"comm", text_or_null(name.comm)},
                       {"ring", text_or_null(blocker.ring)},
                       {"waits", blocker.waits},
                       {"ns", blocker.ns}});
}

std::string gpu_text(const GpuReport& report) {
  std::uint64_t jobs = 0;
  for (const GpuReport::Ring& ring : report.rings) jobs += ring.load.execution.count;
  const auto label = [](const auto& ring) { return report::ring_label(ring.device, ring.name); };
  return fmt::format(
      " GPU: {} jobs and {} dependencies in {} s; {} more cut off by the start and {} by the "
      "end\n\n{}{}{}",
      jobs, report.dependencies, report::seconds_cell(report.window_ns), report.cut_at_start,
      report.cut_at_end, loads_text(report.rings, "ring", report.window_ns, label),
      loads_text(report.clients, "client", report.window_ns,
                 [](const auto& client) { return client_label(client.name); }),
      blockers_text(report));
}

Json gpu_json(const GpuReport& report) {
  const auto ring_json = [&](const GpuReport::Ring& ring) {
    return load_json({{"device", text_or_null(ring.device)}, {"ring", ring.name}}, ring.load,
                     report.window_ns);
  };
  const auto client_json = [&](const GpuReport::Client& client) {
    return load_json({{"pid", client.name.pid},
                      {"comm", client.name.comm},
                      {"blocked_by", report::json_array(client.blockers, blocker_json)}},
                     client.load, report.window_ns);
  };
  return Json::object({{"window", Json::object({{"start_ns", report.start_ns},
                                                {"end_ns", report.end_ns},
                                                {"duration_ns", report.window_ns}})},
                       {"rings", report::json_array(report.rings, ring_json)},
                       {"clients", report::json_array(report.clients, client_json)},
                       {"dependencies", report.dependencies},
                       {"cut_at_start", report.cut_at_start},
                       {"cut_at_end", report.cut_at_end},
                       {"in_doubt", report.incomplete}});
}

}  // namespace

SectionPtr gpu_section(GpuReport report) {
  return std::make_shared<report::ReportSection<GpuReport, gpu_text, gpu_json>>("gpu",
                                                                                std::move(report));
}

}  // namespace forge_stat::analysis
