#include "report/comparison_output.hpp"
#include "report/gpu_output.hpp"
#include "report/json_writer.hpp"
#include "report/report.hpp"
#include "report/sched_output.hpp"
#include "report/trace_report.hpp"

namespace forge_stat::impl {
namespace {

using Members = std::vector<Json::Member>;

const char* status_name(Status status) {
  if (status == Status::counted) return "counted";
  return status == Status::not_counted ? "not_counted" : "not_supported";
}

Json scaled(const Row& row, std::optional<long double> value) {
  if (!value) return {};
  return row.scale != 1 ? Json(static_cast<double>(*value) * row.scale)
                        : Json(static_cast<std::uint64_t>(*value));
}

// Times stay whole nanoseconds. The mean of any other count keeps its fraction.
Json value_of(const Row& row) {
  if (!row.count.counted()) return {};
  const bool whole = row.scale == 1 && (row.unit == "ns" || row.amount() == row.count.value);
  return whole ? Json(row.count.value) : Json(static_cast<double>(row.amount()));
}

// The row's place and cgroup, if it has them, go after the first member, and `owner` before it.
Json placed(const Members& owner, const Row& row, Members members) {
  if (!row.cgroup.empty()) members.insert(members.begin() + 1, {"cgroup", row.cgroup});
  if (!row.aggregate.id.empty()) members.insert(members.begin() + 1, {"id", row.aggregate.id});
  members.insert(members.begin(), owner.begin(), owner.end());
  return Json::object(members);
}

Members exported_count(const Row& row) {
  Members members{{"event", row.key.label()},
                  {"status", status_name(row.count.status)},
                  {"value", value_of(row)},
                  {"unit", row.unit},
                  {"raw", row.count.raw},
                  {"enabled_ns", row.count.enabled_ns},
                  {"running_ns", row.count.running_ns},
                  {"kernel_group", row.kernel_group},
                  {"reason", row.count.counted() ? Json() : Json(row.reason)}};
  if (!row.levels.empty()) members.push_back({"levels", row.levels});
  if (!row.filter.empty()) members.push_back({"filter", row.filter});
  if (row.pass > 0) members.push_back({"pass", row.pass});
  members.push_back({"runs", Json::array(row.runs, [&](auto run) { return scaled(row, run); })});
  return members;
}

template <typename Items>
Json plain_array(const Items& items) {
  return Json::array(items, [](const auto& item) { return item; });
}

Members exported_metric(const Metric& metric) {
  return {{"name", metric.label()},
          {"formula", metric.formula},
          {"value", metric.value},
          {"approximate", metric.approximate},
          {"runs", plain_array(metric.runs)}};
}

struct RowObjects {
  std::vector<Json> counts;
  std::vector<Json> metrics;

  void add(const Table& table, const Members& owner) {
    for (const Row& row : table.rows) {
      counts.push_back(placed(owner, row, exported_count(row)));
      for (const Metric& metric : table.metrics_of(row)) {
        if (!metric.name.empty()) metrics.push_back(placed(owner, row, exported_metric(metric)));
      }
    }
  }
};

}  // namespace

std::string export_json(const Result& result, const MachineInfo& machine,
                        std::span<const Result> compared) {
  Members members{
      {"schema", kExportSchema},
      {"command", plain_array(result.command)},
      {"exit_status", result.exit_status},
      {"elapsed_ns", result.table.elapsed_ns},
      {"machine",
       Json::object({{"kernel", machine.kernel}, {"cpu", machine.cpu}, {"cpus", machine.cpus}})},
      {"notes",
       Json::array(result.diagnostics, [](const Diagnostic& note) { return note.message(); })},
  };
  if (!result.scope.empty()) members.push_back({"scope", plain_array(result.scope)});
  RowObjects rows;
  std::vector<Json> commands;
  if (compared.empty()) rows.add(result.table, {});
  for (const Result& each : compared) {
    const Json title = result.comparison->commands[commands.size()].title;
    rows.add(each.table, {{"command", title}, {"command_index", commands.size()}});
    commands.push_back(Json::object({{"command", title},
                                     {"words", plain_array(each.command)},
                                     {"run_elapsed_ns", plain_array(each.run_elapsed_ns)}}));
  }
  if (!commands.empty()) members.push_back({"commands", Json::array(commands)});
  members.push_back({"counts", Json::array(rows.counts)});
  if (!rows.metrics.empty()) members.push_back({"metrics", Json::array(rows.metrics)});
  if (result.trace) members.push_back({"trace", trace_json(*result.trace)});
  if (result.sched) members.push_back({"sched", sched_json(*result.sched)});
  if (result.gpu) members.push_back({"gpu", gpu_json(*result.gpu)});
  if (const auto& comparison = result.comparison) {
    members.push_back({"margin", comparison->margin});
    members.push_back({"comparison", comparison_json(*comparison)});
    if (!comparison->gate_results.empty())
      members.push_back({"gates", gate_results_json(*comparison)});
  }
  return Json::object(members).text() + '\n';
}

}  // namespace forge_stat::impl
