#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "report/report.hpp"

namespace forge_stat::impl {
namespace {

constexpr int kSchema = 1;

template <typename Items, typename ToJson>
std::vector<std::string> each(const Items& items, ToJson to_json) {
  std::vector<std::string> elements;
  elements.reserve(items.size());
  for (const auto& item : items) elements.push_back(to_json(item));
  return elements;
}

std::string short_array(std::span<const std::string> elements) {
  return "[" + join(elements, ", ") + "]";
}

std::string long_array(std::span<const std::string> elements) {
  return elements.empty() ? "[]" : "[\n    " + join(elements, ",\n    ") + "\n  ]";
}

const char* status_name(Status status) {
  if (status == Status::counted) return "counted";
  return status == Status::not_counted ? "not_counted" : "not_supported";
}

std::string scaled(const Row& row, std::optional<std::uint64_t> value) {
  if (!value) return "null";
  if (row.scale == 1) return fmt::format("{}", *value);
  return fmt::format("{}", static_cast<double>(*value) * row.scale);
}

// Times stay whole nanoseconds. The mean of any other count keeps its fraction.
std::string value_of(const Row& row) {
  if (!row.count.counted()) return "null";
  if (row.scale == 1 && (row.unit == "ns" || row.amount() == row.count.value)) {
    return fmt::format("{}", row.count.value);
  }
  return fmt::format("{}", static_cast<double>(row.amount()));
}

std::string where(const Row& row) {
  std::string text;
  if (!row.place.id.empty()) text += fmt::format(R"("id": {}, )", json_string(row.place.id));
  if (!row.cgroup.empty()) text += fmt::format(R"("cgroup": {}, )", json_string(row.cgroup));
  return text;
}

std::string count_object(const Row& row) {
  return fmt::format(
      R"({{"event": {}, {}"status": "{}", "value": {}, "unit": {}, "raw": {}, "enabled_ns": {}, )"
      R"("running_ns": {}, "kernel_group": {}, "reason": {}, "runs": {}}})",
      json_string(row.name), where(row), status_name(row.count.status), value_of(row),
      json_string(row.unit), row.count.raw, row.count.enabled_ns, row.count.running_ns,
      row.kernel_group ? fmt::format("{}", *row.kernel_group) : "null",
      row.count.counted() ? "null" : json_string(row.reason),
      short_array(each(row.runs, [&](const auto& run) { return scaled(row, run); })));
}

std::vector<std::string> metric_objects(const Table& table) {
  std::vector<std::string> objects;
  for (const Row& row : table.rows) {
    for (const Metric& metric : row.metrics) {
      if (!metric.requested) continue;
      objects.push_back(fmt::format(R"({{"name": {}, {}"value": {}, "approximate": {}}})",
                                    json_string(metric.unit), where(row),
                                    metric.value ? fmt::format("{}", *metric.value) : "null",
                                    metric.approximate));
    }
  }
  return objects;
}

}  // namespace

std::string export_json(const Result& result, const MachineInfo& machine) {
  std::vector<std::string> members{
      fmt::format(R"("schema": {})", kSchema),
      R"("command": )" + short_array(each(result.command, json_string)),
      fmt::format(R"("exit_status": {})", result.exit_status),
      fmt::format(R"("elapsed_ns": {})", result.table.elapsed_ns),
      fmt::format(R"("machine": {{"kernel": {}, "cpu": {}, "cpus": {}}})",
                  json_string(machine.kernel), json_string(machine.cpu), machine.cpus),
      R"("notes": )" +
          long_array(each(result.notes, [](const Note& note) { return json_string(note.text); })),
      R"("counts": )" + long_array(each(result.table.rows, count_object)),
  };
  if (const auto metrics = metric_objects(result.table); !metrics.empty()) {
    members.push_back(R"("metrics": )" + long_array(metrics));
  }
  return "{\n  " + join(members, ",\n  ") + "\n}\n";
}

}  // namespace forge_stat::impl
