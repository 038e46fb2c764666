#include "report/gpu_output.hpp"
#include "report/json_writer.hpp"
#include "report/report.hpp"
#include "report/sched_output.hpp"
#include "report/trace_report.hpp"

namespace forge_stat::impl {
namespace {

constexpr int kSchema = 1;

const char* status_name(Status status) {
  if (status == Status::counted) return "counted";
  return status == Status::not_counted ? "not_counted" : "not_supported";
}

Json scaled(const Row& row, std::optional<std::uint64_t> value) {
  return value && row.scale != 1 ? Json(static_cast<double>(*value) * row.scale) : Json(value);
}

// Times stay whole nanoseconds. The mean of any other count keeps its fraction.
Json value_of(const Row& row) {
  if (!row.count.counted()) return {};
  const bool whole = row.scale == 1 && (row.unit == "ns" || row.amount() == row.count.value);
  return whole ? Json(row.count.value) : Json(static_cast<double>(row.amount()));
}

// The row's place and cgroup, if it has them, go after the first member.
Json placed(const Row& row, std::vector<Json::Member> members) {
  if (!row.cgroup.empty()) members.insert(members.begin() + 1, {"cgroup", row.cgroup});
  if (!row.place.id.empty()) members.insert(members.begin() + 1, {"id", row.place.id});
  return Json::object(members);
}

Json count_object(const Row& row) {
  std::vector<Json::Member> members{{"event", row.name},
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
  return placed(row, std::move(members));
}

std::vector<Json> metric_objects(const Table& table) {
  std::vector<Json> objects;
  for (const Row& row : table.rows) {
    for (const Metric& metric : row.metrics) {
      if (!metric.requested) continue;
      objects.push_back(
          placed(row, {{"name", metric.unit},
                       {"value", metric.value},
                       {"approximate", metric.approximate},
                       {"runs", Json::array(metric.runs, [](auto run) { return run; })}}));
    }
  }
  return objects;
}

}  // namespace

std::string export_json(const Result& result, const MachineInfo& machine) {
  std::vector<Json::Member> members{
      {"schema", kSchema},
      {"command", Json::array(result.command, [](const std::string& word) { return word; })},
      {"exit_status", result.exit_status},
      {"elapsed_ns", result.table.elapsed_ns},
      {"machine",
       Json::object({{"kernel", machine.kernel}, {"cpu", machine.cpu}, {"cpus", machine.cpus}})},
      {"notes", Json::array(result.notes, [](const Note& note) { return note.text; })},
      {"counts", Json::array(result.table.rows, count_object)},
  };
  if (const auto metrics = metric_objects(result.table); !metrics.empty()) {
    members.push_back({"metrics", Json::array(metrics)});
  }
  if (result.trace) members.push_back({"trace", trace_json(*result.trace)});
  if (result.sched) members.push_back({"sched", sched_json(*result.sched)});
  if (result.gpu) members.push_back({"gpu", gpu_json(*result.gpu)});
  return Json::object(members).text() + '\n';
}

}  // namespace forge_stat::impl
