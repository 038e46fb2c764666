#include <algorithm>

#include "base/escape.hpp"
#include "base/text.hpp"
#include "report/compare/comparison_output.hpp"
#include "report/counts/cells.hpp"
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

Json spread_json(const RankSpread& spread) {
  const auto amount = [&](double value) { return spread.count > 0 ? Json(value) : Json(); };
  return {{"count", spread.count},           {"min", amount(spread.min)},
          {"mean", amount(spread.mean)},     {"max", amount(spread.max)},
          {"max_rank", spread.max_rank},     {"max_host", text_or_null(spread.max_host)},
          {"imbalance", spread.imbalance()}, {"absent", spread.absent}};
}

Json machine_json(const MachineInfo& machine) {
  Json json{{"kernel", machine.kernel}, {"cpu", machine.cpu}, {"cpus", machine.cpus}};
  const JobPlace& place = machine.place;
  if (place.host.empty()) return json;
  json.update({{"host", place.host},
               {"rank", place.rank},
               {"ranks", place.ranks},
               {"job", text_or_null(place.job)}});
  return json;
}

Json count_json(const Json& command, const Row& row) {
  Json count = identify(command, "event", row.key.label(), row.aggregate.id, row.cgroup);
  count["status"] = status_name(row.count.status);
  count["value"] = value_of(row);
  count["unit"] = row.unit;
  count["raw"] = row.lacks_raw ? Json() : Json(row.count.raw);
  count["enabled_ns"] = row.lacks_times ? Json() : Json(row.count.enabled_ns);
  count["running_ns"] = row.lacks_times ? Json() : Json(row.count.running_ns);
  count["kernel_group"] = row.kernel_group;
  count["reason"] = row.count.counted() ? Json() : Json(row.reason);
  if (row.count.is_coarse()) count["resolution_ns"] = row.count.resolution_ns;
  if (!row.levels.empty()) count["levels"] = row.levels;
  if (!row.filter.empty()) count["filter"] = row.filter;
  if (row.pass > 0) count["pass"] = row.pass;
  if (row.for_topdown) count["for_topdown"] = true;
  if (row.whole_machine) count["whole_machine"] = true;
  if (!row.aggregate.id.empty() && row.aggregate.cpus > 1) count["cpus"] = row.aggregate.cpus;
  if (const auto processes = row.aggregate.processes) {
    const auto whole = static_cast<std::uint64_t>(*processes);
    count["processes"] = static_cast<double>(whole) == *processes ? Json(whole) : Json(*processes);
  }
  if (!row.aggregate.arguments.empty()) count["arguments"] = row.aggregate.arguments;
  if (row.aggregate.holds_tasks) count["holds_tasks"] = true;
  if (!row.core_type.empty()) count["core_type"] = row.core_type;
  if (row.some_cores_only) count["some_cores_only"] = true;
  if (row.some_cores_only && row.takes_turns) count["takes_turns"] = true;
  if (row.per_core) count["per_core"] = true;
  if (row.stated_noise) count["noise_percent"] = *row.stated_noise;
  if (const MarkerCost& cost = row.count.markers; row.aggregate.is_region && row.count.counted()) {
    count["marker_cost"] = {{"taken_off", cost.taken_off},
                            {"included", cost.unknown ? Json() : Json(cost.included)}};
  }
  if (row.ranks) count["ranks"] = spread_json(*row.ranks);
  count["runs"] = json_array(row.runs, [&](auto run) { return run_json(row, run); });
  return count;
}

Json node_json(const Json& command, const Metric& metric) {
  Json node = command;
  node["pmu"] = text_or_null(metric.pmu);
  node = identify(std::move(node), "name", std::string(topdown_name(metric.name)), metric.id,
                  metric.cgroup);
  node["level"] = metric.level;
  node["parent"] = text_or_null(std::string(topdown_name(metric.parent)));
  node["percent"] = metric.share();
  return node;
}

void add_metrics(Json& document, const Table& table, const Json& command) {
  for (const Metric& metric : table.metrics) {
    if (metric.name.empty()) continue;
    Json object = identify(command, "name", metric.name, metric.id, metric.cgroup);
    object["formula"] = metric.formula;
    object["value"] = metric.value;
    object["unit"] = metric.percent ? "%" : metric.unit;
    object["pmu"] = text_or_null(metric.pmu);
    if (metric.one_core_type) object["one_core_type"] = true;
    object["parent"] = text_or_null(metric.parent);
    object["level"] = metric.level > 0 ? Json(metric.level) : Json();
    object["over_threshold"] = metric.over_threshold;
    object["approximate"] = metric.approximate;
    if (metric.impossible != nullptr) object["impossible"] = true;
    object["runs"] = metric.runs;
    if (!metric.recipe.empty()) object["recipe"] = metric.recipe;
    if (!metric.recipe.empty() && !metric.meaning.empty()) object["meaning"] = metric.meaning;
    document["metrics"].push_back(std::move(object));
    if (metric.level > 0) document["topdown"].push_back(node_json(command, metric));
  }
}

Json diagnostic_json(const Diagnostic& diagnostic) {
  return {{"code", diagnostic.code},
          {"severity", diagnostic.is_warning() ? "warning" : "note"},
          {"message", diagnostic.message()}};
}

// The members that say which of the result's commands an object is about, if any.
Json command_json(const Result& result, std::optional<std::size_t> index) {
  if (!index) return Json::object();
  return {{"command", result.commands[*index].title}, {"command_index", *index}};
}

// Recipes refer to events by their numbers.
bool numbers_events(const Result& result) {
  const Table& first = result.commands.empty() ? result.table : result.commands.front().table;
  return !std::ranges::all_of(first.metrics, &std::string::empty, &Metric::recipe);
}

// Calls visit(table, command) for the result's own table, and for each command's.
template <typename Visit>
void for_each_table(const Result& result, const Visit& visit) {
  visit(result.table, std::optional<std::size_t>());
  for (std::size_t index = 0; index < result.commands.size(); ++index)
    visit(result.commands[index].table, std::optional(index));
}

LongList counts_list(const Result& result) {
  std::vector<std::pair<const Row*, std::optional<std::size_t>>> rows;
  for_each_table(result, [&](const Table& table, std::optional<std::size_t> command) {
    for (const Row& row : table.rows) {
      if (!row.aggregate.is_region) rows.emplace_back(&row, command);
    }
  });
  const std::size_t size = rows.size();
  return {"counts", size,
          [&result, numbered = numbers_events(result), rows = std::move(rows)](std::size_t index) {
            const auto& [row, command] = rows[index];
            Json count = count_json(command_json(result, command), *row);
            if (numbered || row->aggregate.processes) count["event_index"] = row->event;
            return count;
          }};
}

Json region_json(Json region, const RegionLine& line, bool numbered) {
  region.update({{"name", line.name},
                 {"id", line.id},
                 {"parent", text_or_null(line.parent)},
                 {"calls", line.calls != nullptr ? value_of(*line.calls) : Json()}});
  if (const Row* calls = line.calls) {
    region["call_runs"] = json_array(calls->runs, [&](auto run) { return run_json(*calls, run); });
    if (calls->ranks) region["call_ranks"] = spread_json(*calls->ranks);
  }
  const auto lacks_calls = [](const Row* row) { return row != nullptr && row->count.lacks_calls; };
  region["incomplete"] = lacks_calls(line.calls) || std::ranges::any_of(line.counts, lacks_calls);
  region["counts"] = json_array(line.counts, [&](const Row* row) {
    Json count = count_json(Json::object(), *row);
    count.erase("id");
    if (numbered) count["event_index"] = row->event;
    return count;
  });
  return region;
}

LongList regions_list(const Result& result) {
  std::vector<std::pair<RegionLine, std::optional<std::size_t>>> lines;
  for_each_table(result, [&](const Table& table, std::optional<std::size_t> command) {
    for (RegionLine& line : region_tree(table)) {
      if (line.is_region()) lines.emplace_back(std::move(line), command);
    }
  });
  const std::size_t size = lines.size();
  return {
      "regions", size,
      [&result, numbered = numbers_events(result), lines = std::move(lines)](std::size_t index) {
        return region_json(command_json(result, lines[index].second), lines[index].first, numbered);
      }};
}

bool has_regions_key(const Result& result) {
  return result.aggregation == Aggregation::region || has_regions(result.table) ||
         std::ranges::any_of(result.commands, has_regions_key);
}

// What only the text needs, when the result is printed again.
void add_presentation(Json& document, const Result& result) {
  if (!result.subject.empty() && result.subject != quote(join(result.command, " ")))
    document["subject"] = result.subject;
  if (result.aggregation != Aggregation::all)
    document["rows_by"] = aggregate_noun(result.aggregation);
  if (result.origin != Origin::forge_stat) document["origin"] = origin_name(result.origin);
  if (result.run_elapsed_ns.size() > 1) document["run_elapsed_ns"] = result.run_elapsed_ns;
  if (result.machine.place.rank && result.session_ns > 0)
    document["session_ns"] = result.session_ns;
  if (const auto& times = result.command_times)
    document["command_times"] = {{"user_ns", times->user_ns}, {"system_ns", times->system_ns}};
  for (const SectionPtr& section : result.sections) {
    if (std::string text = section->text(); !text.empty())
      document["text"][std::string(section->key())] = std::move(text);
  }
}

// All but the items of the long lists.
Json outline_of(const Result& result) {
  Json document{
      {"schema", kExportSchema},
      {"command", result.command},
      {"exit_status", result.exit_status},
      {"elapsed_ns", result.timed ? Json(result.table.elapsed_ns) : Json()},
      {"machine", machine_json(result.machine)},
      {"notes", json_array(result.diagnostics, [](const auto& each) { return each.message(); })},
      {"diagnostics", json_array(result.diagnostics, diagnostic_json)}};
  if (result.scope != Scope()) document["scope"] = result.scope.flags();
  for (const Result& each : result.commands) {
    Json parameters = Json::object();
    for (const auto& [name, value] : each.parameters) parameters[name] = value;
    document["commands"].push_back({{"command", each.title},
                                    {"name", each.name_or_title()},
                                    {"parameters", std::move(parameters)},
                                    {"words", each.command},
                                    {"run_elapsed_ns", each.run_elapsed_ns}});
  }
  document["counts"] = Json::array();
  if (has_regions_key(result)) document["regions"] = Json::array();
  for_each_table(result, [&](const Table& table, std::optional<std::size_t> command) {
    add_metrics(document, table, command_json(result, command));
  });
  for (const SectionPtr& section : result.sections)
    document[std::string(section->key())] = section->json();
  if (const auto& comparison = result.comparison) {
    document["margin"] = comparison->margin;
    add_comparison_json(*comparison, document);
  }
  add_presentation(document, result);
  return document;
}

void write_document(const Result& result, JsonWriter writer) {
  const LongLists own_lists{counts_list(result), regions_list(result)};
  Json outline = outline_of(result);
  writer.open_object();
  for (const auto& member : outline.items()) {
    const auto section = std::ranges::find(result.sections, member.key(), &Section::key);
    const LongLists lists =
        section != result.sections.end() ? (*section)->long_lists() : LongLists();
    if (lists.empty()) {
      writer.add(member.key(), std::move(member.value()), own_lists);
      continue;
    }
    if (member.value().is_array()) {
      writer.add(member.key(), {}, lists);
      continue;
    }
    writer.open_object(member.key());
    for (const auto& part : member.value().items())
      writer.add(part.key(), std::move(part.value()), lists);
    writer.close();
  }
  writer.close();
}

}  // namespace

std::string export_json(const Result& result) {
  std::string text;
  write_document(result, JsonWriter([&](std::string_view piece) { text += piece; }));
  return text;
}

void export_json(const Result& result, AtomicFile& file) {
  write_document(result, JsonWriter([&](std::string_view piece) { file.append(piece); }));
  file.commit();
}

}  // namespace forge_stat::report
