#include <algorithm>
#include <array>
#include <climits>
#include <limits>

#include "base/escape.hpp"
#include "base/text.hpp"
#include "forge_stat/error.hpp"
#include "report/counts/cells.hpp"
#include "report/json.hpp"
#include "report/saved/json_field.hpp"
#include "report/saved/saved_result.hpp"

namespace forge_stat::report {
namespace {

constexpr const char* kSavedAsImpossible = "the saved result says so";

// Done first, since the parser would build a tree many times the size of a file of brackets.
bool nests_too_deep(std::string_view text) {
  std::size_t depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char character = text[i];
    if (character == '"') in_string = !in_string;
    if (in_string) {
      if (character == '\\') ++i;
    } else if (character == '[' || character == '{') {
      if (++depth > kMaxSavedDepth) return true;
    } else if ((character == ']' || character == '}') && depth > 0) {
      --depth;
    }
  }
  return false;
}

// Not as Json, which keeps keys in order and so takes quadratic time over a large object.
nlohmann::json parse_json(std::string_view text) {
  if (trim(text).empty()) throw Error("it is empty");
  if (nests_too_deep(text)) throw Error(fmt::format("it nests deeper than {}", kMaxSavedDepth));
  try {
    // The parser would take a NUL for the end of the file.
    const std::size_t nul = text.find('\0');
    if (nul != text.npos) throw Error("it is damaged, or not JSON in UTF-8: it has a NUL byte");
    return nlohmann::json::parse(text.begin(), text.end());
  } catch (const Json::exception& error) {
    constexpr std::size_t kLongestCause = 160;
    const std::string_view cause = error.what();
    throw Error("it is damaged, or not one JSON document: " +
                printable(cause.substr(cause.find("] ") + 2, kLongestCause)));
  }
}

struct SavedSection {
  std::string text;
  nlohmann::json json;
};

// Anyone may have written the file, so only its newlines reach the terminal as they are.
std::string saved_text(const SavedSection& saved) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(saved.text, '\n')) lines.push_back(printable(line));
  return join(lines, "\n");
}
Json as_saved(const SavedSection& saved) { return Json(saved.json); }

RankSpread read_spread(const JsonField& saved) {
  RankSpread spread;
  const auto min = saved["min"].number_if_any();
  const auto mean = saved["mean"].number_if_any();
  const auto max = saved["max"].number_if_any();
  if (!min || !mean || !max) return spread;
  spread = {saved["count"].whole(), *min, *mean, *max, saved["max_rank"].whole_if_any()};
  spread.max_host = saved["max_host"].text_if_any();
  spread.absent = saved["absent"].whole_or_zero();
  return spread;
}

// Members are set one by one: when a nested initialiser is followed by one that throws, GCC 12
// destroys the first twice.
void read_row(const JsonField& count, Table& table, bool of_interval = false) {
  Row& row = table.rows.emplace_back();
  row.event = count["event_index"].whole_if_any().value_or(table.rows.size() - 1);
  row.key = key_from_label(count["event"].text());
  row.aggregate.id = count["id"].text_or_empty();
  row.cgroup = count["cgroup"].text_or_empty();
  row.unit = count["unit"].text_or_empty();
  const std::string status = count["status"].text();
  if (status == status_name(Status::not_supported)) row.count.status = Status::not_supported;
  set_runs(row, of_interval ? std::vector{count["value"].measured(0)} : count["runs"].runs(0));
  count["status"].expect(
      row.count.counted() == (status == status_name(Status::counted)),
      row.count.counted() ? "'counted', though its runs have values" : "borne out by its runs");

  const auto raw = count["raw"].whole_if_any();
  row.lacks_raw = !raw;
  row.count.raw = raw.value_or(0);
  const auto is_given = [&](const char* key) {
    return !count[key].absent() && !count[key].is(nlohmann::json::value_t::null);
  };
  row.lacks_times = !is_given("enabled_ns") || !is_given("running_ns");
  if (!row.lacks_times) {
    row.count.enabled_ns = count["enabled_ns"].whole();
    row.count.running_ns = count["running_ns"].whole();
  }
  if (const auto ns = count["resolution_ns"].whole_if_any()) row.count.resolution_ns = *ns;
  row.reason = count["reason"].text_if_any();
  row.levels = count["levels"].text_or_empty();
  row.filter = count["filter"].text_or_empty();
  row.pass = count["pass"].whole_if_any().value_or(0);
  row.for_topdown = count["for_topdown"].is_true();
  row.kernel_group = count["kernel_group"].whole_if_any();
  row.whole_machine = count["whole_machine"].is_true();
  row.aggregate.cpus = count["cpus"].whole_if_any().value_or(1);
  if (!count["processes"].absent())
    row.aggregate.processes = std::clamp(count["processes"].number_if_any().value_or(0), 0.0, 1e15);
  row.aggregate.arguments = count["arguments"].text_if_any();
  row.aggregate.holds_tasks = count["holds_tasks"].is_true();
  row.core_type = count["core_type"].text_if_any();
  row.some_cores_only = count["some_cores_only"].is_true();
  row.takes_turns = count["takes_turns"].is_true();
  row.per_core = count["per_core"].is_true();
  row.stated_noise = count["noise_percent"].number_if_any();
  if (!count["ranks"].absent()) row.ranks = read_spread(count["ranks"]);
  if (const JsonField cost = count["marker_cost"]; !cost.absent()) {
    const auto included = cost["included"].whole_if_any();
    row.count.markers = {cost["taken_off"].whole_or_zero(), included.value_or(0), !included};
  }
}

void read_region(const JsonField& region, Table& table) {
  Row calls = calls_row(region["id"].text());
  region["id"].expect(!calls.aggregate.id.empty(), "the path of a region");
  calls.count.lacks_calls = region["incomplete"].is_true();
  if (!region["call_runs"].absent()) {
    set_runs(calls, region["call_runs"].runs(0));
    calls.count.raw = calls.count.value;
    if (!region["call_ranks"].absent()) calls.ranks = read_spread(region["call_ranks"]);
    table.rows.push_back(calls);
  }
  for (const JsonField& count : region["counts"].elements()) {
    read_row(count, table);
    table.rows.back().aggregate = calls.aggregate;
    table.rows.back().count.lacks_calls = calls.count.lacks_calls;
  }
}

void read_metric(const JsonField& saved, Metric& metric) {
  metric.name = saved["name"].text();
  metric.formula = saved["formula"].text_or_empty();
  metric.value = saved["value"].number_if_any();
  metric.id = saved["id"].text_or_empty();
  metric.cgroup = saved["cgroup"].text_or_empty();
  metric.parent = saved["parent"].text_if_any();
  metric.unit = saved["unit"].text_if_any();
  metric.pmu = saved["pmu"].text_if_any();
  metric.one_core_type = saved["one_core_type"].is_true();
  metric.level =
      static_cast<int>(std::min<std::uint64_t>(saved["level"].whole_if_any().value_or(0), 9));
  if (const JsonField over = saved["over_threshold"]; over.is(nlohmann::json::value_t::boolean))
    metric.over_threshold = over.is_true();
  if (saved["impossible"].is_true()) metric.impossible = kSavedAsImpossible;
  metric.recipe = saved["recipe"].text_if_any();
  metric.meaning = saved["meaning"].text_if_any();
  metric.approximate = saved["approximate"].is_true();
  for (const auto& run : saved["runs"].runs(std::numeric_limits<double>::lowest())) {
    metric.runs.push_back(run ? std::optional(static_cast<double>(*run)) : std::nullopt);
  }
}

void read_tables(const JsonField& document, Result& result) {
  // Null for the rows of a command that was edited out of the file.
  const auto table_of = [&](const JsonField& row) -> Table* {
    const std::size_t index = row["command_index"].whole_or_zero();
    if (index < result.commands.size()) return &result.commands[index].table;
    return index == 0 ? &result.table : nullptr;
  };
  for (const JsonField& count : document["counts"].elements()) {
    if (Table* table = table_of(count)) read_row(count, *table);
  }
  for (const JsonField& region : document["regions"].elements_or_none()) {
    if (Table* table = table_of(region)) read_region(region, *table);
  }
  for (const JsonField& metric : document["metrics"].elements_or_none()) {
    if (Table* table = table_of(metric)) read_metric(metric, table->metrics.emplace_back());
  }
}

std::vector<SavedInterval> read_intervals(const JsonField& document) {
  std::vector<SavedInterval> intervals;
  for (const JsonField& saved : document["intervals"].elements_or_none()) {
    SavedInterval& interval = intervals.emplace_back();
    interval.time_ns = saved["time_ns"].whole();
    interval.table.elapsed_ns = saved["elapsed_ns"].whole_or_zero();
    for (const JsonField& count : saved["counts"].elements()) read_row(count, interval.table, true);
    for (const JsonField& each : saved["metrics"].elements_or_none()) {
      Metric& metric = interval.table.metrics.emplace_back();
      metric.name = each["name"].text();
      metric.unit = each["unit"].text_if_any();
      metric.id = each["id"].text_or_empty();
      metric.cgroup = each["cgroup"].text_or_empty();
      metric.value = each["value"].number_if_any();
      metric.approximate = each["status"].text_if_any() == "approximate";
      if (each["status"].text_if_any() == "impossible") metric.impossible = kSavedAsImpossible;
    }
  }
  return intervals;
}

// The first release wrote only the messages.
void read_diagnostics(const JsonField& document, Diagnostics& diagnostics) {
  for (const JsonField& saved : document["diagnostics"].elements_if_any()) {
    const Severity severity =
        saved["severity"].text_if_any() == "note" ? Severity::note : Severity::warning;
    diagnostics.push_back({saved["code"].text_if_any(), severity});
    diagnostics.back().arguments.emplace_back(saved["message"].text_if_any());
  }
  if (!diagnostics.empty()) return;
  for (const JsonField& note : document["notes"].elements_if_any()) {
    diagnostics.emplace_back(Diagnostic{"unknown"}).arguments.emplace_back(note.text_if_any());
  }
}

// A command has these only if it was measured apart from the rest of its file.
void read_setting(const JsonField& saved, Result& result) {
  if (const JsonField machine = saved["machine"]; !machine.absent()) {
    result.machine.kernel = machine["kernel"].text_or_empty();
    result.machine.cpu = machine["cpu"].text_or_empty();
    result.machine.cpus = machine["cpus"].whole_or_zero();
    JobPlace& place = result.machine.place;
    place.host = machine["host"].text_if_any();
    place.rank = machine["rank"].whole_if_any();
    place.ranks = machine["ranks"].whole_if_any();
    place.job = machine["job"].text_if_any();
  }
  if (!saved["scope"].absent()) result.scope = Scope::from_flags(saved["scope"].texts());
}

void read_run_times(const JsonField& saved, Result& result) {
  for (const JsonField& ns : saved["run_elapsed_ns"].elements_if_any()) {
    if (const auto whole = ns.whole_if_any()) result.run_elapsed_ns.push_back(*whole);
  }
}

void read_presentation(const JsonField& document, Result& result) {
  const auto elapsed_ns = document["elapsed_ns"].whole_if_any();
  result.timed = elapsed_ns.has_value();
  result.table.elapsed_ns = elapsed_ns.value_or(0);
  read_run_times(document, result);
  result.session_ns = document["session_ns"].whole_if_any().value_or(0);
  result.subject = document["subject"].text_if_any();
  result.aggregation =
      aggregation_named(document["rows_by"].text_if_any()).value_or(Aggregation::all);
  for (const Origin origin : {Origin::perf_text, Origin::perf_record}) {
    if (document["origin"].text_if_any() == origin_name(origin)) result.origin = origin;
  }
  const auto user_ns = document["command_times"]["user_ns"].whole_if_any();
  const auto system_ns = document["command_times"]["system_ns"].whole_if_any();
  if (user_ns && system_ns) result.command_times = {*user_ns, *system_ns};
}

void check_schema(const nlohmann::json& root) {
  if (!root.is_object() || !root.contains("schema")) {
    throw Error("it has no schema, so --export-json did not write it");
  }
  const JsonField schema = JsonField(&root)["schema"];
  if (schema.whole() > kExportSchema) {
    throw Error(fmt::format(
        "its schema is {}, and a newer forge-stat than this one, which reads up to {}, wrote it",
        schema.whole(), kExportSchema));
  }
  schema.expect(schema.whole() > 0, "a version");
}

}  // namespace

EventKey key_from_label(const std::string& label) {
  const std::size_t pmu = label.ends_with(']') ? label.rfind(" [") : label.npos;
  if (pmu != label.npos && pmu + 3 < label.size())
    return {label.substr(0, pmu), label.substr(pmu + 2, label.size() - pmu - 3)};
  constexpr std::array kTools{"duration_time", "user_time", "system_time", "max_rss"};
  const auto* const tool = std::ranges::find(kTools, label.substr(0, label.find(':')));
  if (tool == kTools.end()) return {label};
  return {.name = label, .tool = static_cast<Tool>(tool - kTools.begin())};
}

void set_runs(Row& row, std::vector<std::optional<long double>> runs) {
  row.runs = std::move(runs);
  row.scale = 1;
  if (std::ranges::any_of(row.runs, [](auto run) { return run.has_value(); })) {
    row.count.status = Status::counted;
  } else if (row.count.counted()) {
    row.count.status = Status::not_counted;
  }
  const long double mean = std::min(row.amount(), 0x1p64L - 1);
  row.count.value = static_cast<std::uint64_t>(mean);
  if (mean - row.count.value >= 0.5L) ++row.count.value;  // round() would need libm.

  // Only a row with a scale, such as one in joules, shows its fraction. A power of 2 is exact.
  const auto has_fraction = [](auto run) {
    return run && *run < 0x1p64L && static_cast<std::uint64_t>(*run) != *run;
  };
  if (row.unit == "ns" || std::ranges::none_of(row.runs, has_fraction)) return;
  row.scale = 0x1p-20;
  for (auto& run : row.runs) {
    if (run) *run /= row.scale;
  }
}

std::optional<double> saved_margin(const Result& saved) {
  const auto section = std::ranges::find(saved.sections, "margin", &Section::key);
  const Json margin = section != saved.sections.end() ? (*section)->json() : Json();
  return margin.is_number() && margin >= 0 ? std::optional(margin.get<double>()) : std::nullopt;
}

Result parse_saved_result(std::string_view text, std::vector<SavedInterval>* intervals) {
  nlohmann::json root = parse_json(text);
  check_schema(root);
  const JsonField document(&root);
  Result result;
  result.command = document["command"].texts();
  result.title = join(result.command, " ");
  read_setting(document, result);
  read_presentation(document, result);
  result.exit_status =
      static_cast<int>(std::min<std::uint64_t>(document["exit_status"].whole_or_zero(), INT_MAX));
  for (const JsonField& saved : document["commands"].elements_or_none()) {
    Result& each = result.commands.emplace_back();
    each.command = saved["words"].texts();
    each.title = saved["command"].text_if_any();
    if (std::string name = saved["name"].text_if_any(); name != each.title)
      each.name = std::move(name);
    for (const std::string& name : saved["parameters"].keys_if_any())
      each.parameters.push_back({name, saved["parameters"][name.c_str()].text_if_any()});
    each.machine = result.machine;
    each.scope = result.scope;
    read_setting(saved, each);
    read_run_times(saved, each);
  }
  read_tables(document, result);
  if (intervals != nullptr) *intervals = read_intervals(document);
  read_diagnostics(document, result.diagnostics);

  // `topdown` only repeats what `metrics` has.
  const auto read_above = words(
      "schema command exit_status elapsed_ns machine notes diagnostics scope commands counts "
      "regions metrics topdown subject rows_by origin run_elapsed_ns command_times session_ns "
      "text");
  for (auto member = root.begin(); member != root.end(); ++member) {
    if (std::ranges::count(read_above, member.key()) > 0) continue;
    std::string saved = document["text"][member.key().c_str()].text_if_any();
    result.sections.push_back(make_section<saved_text, as_saved>(
        member.key(), SavedSection{std::move(saved), std::move(*member)}));
  }
  return result;
}

}  // namespace forge_stat::report
