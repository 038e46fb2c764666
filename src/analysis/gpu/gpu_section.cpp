#include "analysis/gpu/gpu_report.hpp"

#include <algorithm>
#include <iterator>

#include "base/escape.hpp"
#include "base/text.hpp"
#include "report/counts/cells.hpp"
#include "report/json.hpp"
#include "report/text_table.hpp"
#include "report/timeline/timeline_writer.hpp"

namespace forge_stat::analysis {
namespace {

using report::duration_text;

constexpr std::size_t kGpuLines = 8;

std::string client_label(const GpuClientName& name) {
  return name.pid ? fmt::format("{}:{}", name.comm, *name.pid) : name.comm;
}

bool is_unmeasured(const GpuReport::Load& load) {
  return load.partial && load.execution.count == 0;
}

// `text` has a figure that jobs which are left out would have added to.
std::string bound_text(const GpuReport::Load& load, const std::string& text) {
  if (is_unmeasured(load)) return "-";
  if (!load.partial || text == "-" || text.starts_with('>')) return text;
  return text.starts_with('<') ? ">0.0%" : ">=" + text;
}

std::string caveats_text(const GpuReport& report) {
  const auto is_partial = [](const auto& item) { return item.load.partial; };
  std::string text;
  // A client is partial only if a ring is.
  if (std::ranges::any_of(report.rings, is_partial)) {
    text +=
        "   >= marks a lower bound: jobs that were not seen whole are left out. - means that none "
        "was measured.\n";
  }
  if (!report.shows_blocking) text += "   amdgpu's events do not show whether a job was blocked.\n";
  return text.empty() ? "" : text + '\n';
}

template <typename Item, typename Label>
std::string loads_text(const std::vector<Item>& items, const std::string& noun,
                       const GpuReport& report, Label label) {
  if (items.empty()) return "";
  report::TextTable table({"<" + noun, "jobs", "busy", "used", "p50", "p99", "max", "queued",
                           "blocked", "behind", "mean depth", "peak"});
  for (const Item& item : report::first_of(items, kGpuLines)) {
    const GpuReport::Load& load = item.load;
    const Latencies& execution = load.execution;
    const auto total = [&](std::uint64_t ns) { return duration_text(execution.if_any(ns)); };
    table.add({label(item), std::to_string(execution.count), total(execution.total_ns),
               bound_text(load, report::percent_text(execution.total_ns, report.window_ns)),
               duration_text(execution.p50_ns), duration_text(execution.p99_ns),
               duration_text(execution.max_ns), total(load.queued.total_ns),
               report.shows_blocking ? total(load.blocked_ns) : "-", total(load.behind.total_ns),
               bound_text(load, fmt::format("{:.2f}", load.depth_mean)),
               std::to_string(load.depth_max)});
  }
  return table.text() + report::more_line(items.size(), kGpuLines, noun + "s") + '\n';
}

std::string blockers_text(const std::vector<GpuReport::Client>& clients) {
  std::string text;
  for (const GpuReport::Client& client : report::first_of(clients, kGpuLines)) {
    for (const GpuReport::Blocker& blocker : report::first_of(client.blockers, 2)) {
      const std::string whose =
          blocker.client
              ? fmt::format("jobs of {} on {}", client_label(*blocker.client), blocker.ring)
              : "fences from outside the trace";
      const std::string line =
          fmt::format("   {} was blocked {}, for {}, by {}", client_label(client.name),
                      plural(blocker.waits, "time"), duration_text(blocker.ns), whose);
      text += printable(line) + '\n';
    }
  }
  return text.empty() ? "" : text + '\n';
}

std::string clients_text(const GpuReport& report, bool covered) {
  std::vector<GpuReport::Client> clients;
  std::ranges::copy_if(report.clients, std::back_inserter(clients),
                       [&](const auto& client) { return client.covered == covered; });
  return loads_text(clients, covered ? "client" : "other client", report,
                    [](const auto& client) { return client_label(client.name); }) +
         blockers_text(clients);
}

// `owner` has the members that say whose load it is.
Json load_json(Json owner, const GpuReport::Load& load, const GpuReport& report) {
  const bool has_use = report.window_ns > 0 && !is_unmeasured(load);
  const auto busy = static_cast<double>(load.execution.total_ns);
  owner.update(
      Json{{"jobs", load.execution.count},
           {"busy_ns", load.execution.total_ns},
           {"utilisation", has_use ? Json(busy / static_cast<double>(report.window_ns)) : Json()},
           {"exec_p50_ns", load.execution.p50_ns},
           {"exec_p99_ns", load.execution.p99_ns},
           {"exec_max_ns", load.execution.max_ns},
           {"queued_ns", load.queued.total_ns},
           {"queued_max_ns", load.queued.max_ns},
           {"blocked_ns", report.shows_blocking ? Json(load.blocked_ns) : Json()},
           {"behind_ns", load.behind.total_ns},
           {"behind_max_ns", load.behind.max_ns},
           {"depth_mean", load.depth_mean},
           {"depth_max", load.depth_max},
           {"jobs_left_out", load.jobs_left_out},
           {"lower_bound", load.partial}});
  return owner;
}

Json blocker_json(const GpuReport::Blocker& blocker) {
  const GpuClientName name = blocker.client.value_or(GpuClientName());
  return Json::object({{"pid", name.pid},
                       {"comm", report::text_or_null(name.comm)},
                       {"ring", report::text_or_null(blocker.ring)},
                       {"waits", blocker.waits},
                       {"ns", blocker.ns}});
}

std::string gpu_text(const GpuReport& report) {
  std::uint64_t jobs = 0;
  for (const GpuReport::Ring& ring : report.rings) jobs += ring.load.execution.count;
  const auto label = [](const auto& ring) { return report::ring_label(ring.device, ring.name); };
  Coverage coverage = report.coverage;
  if (!coverage.is_everything())
    coverage.description += " as clients, and all tasks in the totals, rings and other clients";
  const std::string dependencies =
      report.shows_blocking ? fmt::format(" and {} dependencies", report.dependencies) : "";
  const std::string cut = report.cut_at_start + report.cut_at_end == 0
                              ? ""
                              : fmt::format("; {} more cut off by the start and {} by the end",
                                            report.cut_at_start, report.cut_at_end);
  return fmt::format(" GPU: {}{} in {} s{}\n{}\n{}{}{}{}", plural(jobs, "job"), dependencies,
                     report::seconds_cell(report.window_ns), cut, coverage_line(coverage),
                     loads_text(report.rings, "ring", report, label), clients_text(report, true),
                     clients_text(report, false), caveats_text(report));
}

Json gpu_json(const GpuReport& report) {
  const auto ring_json = [&](const GpuReport::Ring& ring) {
    return load_json({{"device", report::text_or_null(ring.device)}, {"ring", ring.name}},
                     ring.load, report);
  };
  const Json window{
      {"start_ns", report.start_ns}, {"end_ns", report.end_ns}, {"duration_ns", report.window_ns}};
  return Json::object(
      {{"window", window},
       {"covers", coverage_json(report.coverage, {"rings", "clients", "dependencies",
                                                  "cut_at_start", "cut_at_end", "in_doubt"})},
       {"rings", report::json_array(report.rings, ring_json)},
       {"clients", Json::array()},
       {"dependencies", report.shows_blocking ? Json(report.dependencies) : Json()},
       {"cut_at_start", report.cut_at_start},
       {"cut_at_end", report.cut_at_end},
       {"in_doubt", report.incomplete}});
}

LongLists gpu_lists(const GpuReport& report) {
  const auto client_json = [&](std::size_t index) {
    const GpuReport::Client& client = report.clients[index];
    return load_json({{"pid", client.name.pid},
                      {"comm", client.name.comm},
                      {"covered", client.covered},
                      {"blocked_by", report::json_array(client.blockers, blocker_json)}},
                     client.load, report);
  };
  return {{"clients", report.clients.size(), client_json}};
}

}  // namespace

SectionPtr gpu_section(GpuReport report) {
  return report::make_section<gpu_text, gpu_json, gpu_lists>("gpu", std::move(report));
}

}  // namespace forge_stat::analysis
