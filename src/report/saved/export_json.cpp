#include "report/compare/comparison_output.hpp"
#include "report/json.hpp"
#include "report/saved/saved_result.hpp"

namespace forge_stat::report {
namespace {

Json run_json(const Row& row, std::optional<long double> run) {
  if (!run) return {};
  // A double would round a large count.
  const bool whole = row.scale == 1 && *run < 0x1p64L && static_cast<std::uint64_t>(*run) == *run;
  return whole ? Json(static_cast<std::uint64_t>(*run))
               : Json(static_cast<double>(*run) * row.scale);
}

// Times stay whole nanoseconds. The mean of any other count keeps its fraction.
Json value_of(const Row& row) {
  if (!row.count.counted()) return {};
  const bool whole = row.scale == 1 && (row.unit == "ns" || row.amount() == row.count.value);
  return whole ? Json(row.count.value) : Json(static_cast<double>(row.amount()));
}

// The members that say what an object is about. `object` has its command, if there are several.
Json identify(Json object, const char* key, const std::string& name, const std::string& id,
              const std::string& cgroup) {
  object[key] = name;
  if (!id.empty()) object["id"] = id;
  if (!cgroup.empty()) object["cgroup"] = cgroup;
  return object;
}

Json count_json(const Json& command, const Row& row) {
  Json count = identify(command, "event", row.key.label(), row.aggregate.id, row.cgroup);
  count["status"] = status_name(row.count.status);
  count["value"] = value_of(row);
  count["unit"] = row.unit;
  count["raw"] = row.count.raw;
  count["enabled_ns"] = row.count.enabled_ns;
  count["running_ns"] = row.count.running_ns;
  count["kernel_group"] = row.kernel_group;
  count["reason"] = row.count.counted() ? Json() : Json(row.reason);
  if (row.count.is_coarse()) count["resolution_ns"] = row.count.resolution_ns;
  if (!row.levels.empty()) count["levels"] = row.levels;
  if (!row.filter.empty()) count["filter"] = row.filter;
  if (row.pass > 0) count["pass"] = row.pass;
  count["runs"] = json_array(row.runs, [&](auto run) { return run_json(row, run); });
  return count;
}

void add_table(Json& document, const Table& table, const Json& command) {
  for (const Row& row : table.rows) document["counts"].push_back(count_json(command, row));
  for (const Metric& metric : table.metrics) {
    if (metric.name.empty()) continue;
    Json object = identify(command, "name", metric.name, metric.id, metric.cgroup);
    if (!metric.parent.empty()) object["parent"] = metric.parent;
    object["formula"] = metric.formula;
    object["value"] = metric.value;
    object["approximate"] = metric.approximate;
    object["runs"] = metric.runs;
    document["metrics"].push_back(std::move(object));
  }
}

Json diagnostic_json(const Diagnostic& diagnostic) {
  return {{"code", diagnostic.code},
          {"severity", diagnostic.is_warning() ? "warning" : "note"},
          {"message", diagnostic.message()}};
}

}  // namespace

std::string export_json(const Result& result) {
  const MachineInfo& machine = result.machine;
  Json document{
      {"schema", kExportSchema},
      {"command", result.command},
      {"exit_status", result.exit_status},
      {"elapsed_ns", result.table.elapsed_ns},
      {"machine", {{"kernel", machine.kernel}, {"cpu", machine.cpu}, {"cpus", machine.cpus}}},
      {"notes", json_array(result.diagnostics, [](const auto& each) { return each.message(); })},
      {"diagnostics", json_array(result.diagnostics, diagnostic_json)}};
  if (result.scope != Scope()) document["scope"] = result.scope.flags();
  for (const Result& each : result.commands) {
    document["commands"].push_back({{"command", each.title},
                                    {"words", each.command},
                                    {"run_elapsed_ns", each.run_elapsed_ns}});
  }
  document["counts"] = Json::array();
  add_table(document, result.table, Json::object());
  for (std::size_t index = 0; index < result.commands.size(); ++index) {
    const Result& each = result.commands[index];
    add_table(document, each.table, {{"command", each.title}, {"command_index", index}});
  }
  for (const SectionPtr& section : result.sections)
    document[std::string(section->key())] = section->json();
  if (const auto& comparison = result.comparison) {
    document["margin"] = comparison->margin;
    document["comparison"] = comparison_json(*comparison);
    if (!comparison->gate_results.empty()) document["gates"] = gate_results_json(*comparison);
  }
  return json_text(std::move(document)) + '\n';
}

}  // namespace forge_stat::report
