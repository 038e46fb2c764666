#include <algorithm>
#include <array>
#include <limits>
#include <map>

#include "base/escape.hpp"
#include "base/text.hpp"
#include "forge_stat/error.hpp"
#include "report/json.hpp"
#include "report/saved/json_field.hpp"
#include "report/saved/saved_result.hpp"

namespace forge_stat::report {
namespace {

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

Json parse_json(std::string_view text) {
  if (trim(text).empty()) throw Error("it is empty");
  if (nests_too_deep(text)) throw Error(fmt::format("it nests deeper than {}", kMaxSavedDepth));
  try {
    // The parser would take a NUL for the end of the file.
    const std::size_t nul = text.find('\0');
    if (nul != text.npos) throw Error("it is damaged, or not JSON in UTF-8: it has a NUL byte");
    return Json::parse(text.begin(), text.end());
  } catch (const Json::exception& error) {
    constexpr std::size_t kLongestCause = 160;
    const std::string_view cause = error.what();
    throw Error("it is damaged, or not one JSON document: " +
                printable(cause.substr(cause.find("] ") + 2, kLongestCause)));
  }
}

std::string no_text(const Json& /*saved*/) { return ""; }
Json as_saved(const Json& saved) { return saved; }

// The file has only the label, "cycles [cpu_atom]".
EventKey key_from_label(const std::string& label) {
  const std::size_t pmu = label.ends_with(']') ? label.rfind(" [") : label.npos;
  if (pmu != label.npos && pmu + 3 < label.size())
    return {label.substr(0, pmu), label.substr(pmu + 2, label.size() - pmu - 3)};
  constexpr std::array kTools{"duration_time", "user_time", "system_time", "max_rss"};
  const auto* const tool = std::ranges::find(kTools, label.substr(0, label.find(':')));
  if (tool == kTools.end()) return {label};
  return {.name = label, .tool = static_cast<Tool>(tool - kTools.begin())};
}

// Members are set one by one: when a nested initialiser is followed by one that throws, GCC 12
// destroys the first twice.
void read_row(const JsonField& count, Table& table) {
  Row& row = table.rows.emplace_back();
  row.event = table.rows.size() - 1;
  row.key = key_from_label(count["event"].text());
  row.aggregate.id = count["id"].text_or_empty();
  row.cgroup = count["cgroup"].text_or_empty();
  row.runs = count["runs"].runs(0);

  const std::string status = count["status"].text();
  const bool has_values = std::ranges::any_of(row.runs, [](auto run) { return run.has_value(); });
  count["status"].expect(
      has_values == (status == status_name(Status::counted)),
      has_values ? "'counted', though its runs have values" : "borne out by its runs");
  if (!has_values) {
    row.count.status =
        status == status_name(Status::not_supported) ? Status::not_supported : Status::not_counted;
  }
  const long double mean = std::min(row.amount(), 0x1p64L - 1);
  row.count.value = static_cast<std::uint64_t>(mean);
  if (mean - row.count.value >= 0.5L) ++row.count.value;  // round() would need libm.
  row.count.raw = count["raw"].whole_or_zero();
  row.count.enabled_ns = count["enabled_ns"].whole_or_zero();
  row.count.running_ns = count["running_ns"].whole_or_zero();
  row.unit = count["unit"].text_or_empty();
  row.reason = count["reason"].text_or_empty();
  row.levels = count["levels"].text_or_empty();
  row.filter = count["filter"].text_or_empty();
  row.pass = count["pass"].whole_or_zero();
  if (count["kernel_group"].has_value()) row.kernel_group = count["kernel_group"].whole();
}

void read_metric(const JsonField& saved, Metric& metric) {
  metric.name = saved["name"].text();
  metric.formula = saved["formula"].text_or_empty();
  metric.value = saved["value"].number();
  metric.approximate = saved["approximate"].is_true();
  for (const auto& run : saved["runs"].runs(std::numeric_limits<double>::lowest())) {
    metric.runs.push_back(run ? std::optional(static_cast<double>(*run)) : std::nullopt);
  }
}

void read_tables(const JsonField& document, Result& result) {
  const auto table_of = [&](const JsonField& row) -> Table& {
    const std::size_t index = row["command_index"].whole_or_zero();
    row["command_index"].expect(index < std::max<std::size_t>(result.commands.size(), 1),
                                "that of a command");
    return result.commands.empty() ? result.table : result.commands[index].table;
  };
  // The file does not say which row a metric stood beside, so it gets the first that fits.
  std::map<std::tuple<const Table*, std::string, std::string>, std::size_t> first_rows;
  for (const JsonField& count : document["counts"].elements()) {
    Table& table = table_of(count);
    read_row(count, table);
    const Row& row = table.rows.back();
    first_rows.try_emplace({&table, row.aggregate.id, row.cgroup}, row.event);
  }
  for (const JsonField& saved : document["metrics"].elements_or_none()) {
    Table& table = table_of(saved);
    const std::string id = saved["id"].text_or_empty();
    const std::string cgroup = saved["cgroup"].text_or_empty();
    const auto row = first_rows.find({&table, id, cgroup});
    saved.expect(row != first_rows.end(), "about any of the counts");
    Metric metric{.row = row->second};
    read_metric(saved, metric);
    table.add(std::move(metric));
  }
}

// The first release wrote only the messages.
void read_diagnostics(const JsonField& document, Diagnostics& diagnostics) {
  const bool typed = !document["diagnostics"].absent();
  for (const JsonField& saved : document[typed ? "diagnostics" : "notes"].elements_or_none()) {
    Diagnostic& diagnostic = diagnostics.emplace_back();
    diagnostic.code = typed ? saved["code"].text() : "unknown";
    diagnostic.arguments.emplace_back(typed ? saved["message"].text() : saved.text());
    if (typed && saved["severity"].text() != "note") diagnostic.severity = Severity::warning;
  }
}

void check_schema(const Json& root) {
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

Result parse_saved_result(std::string_view text) {
  Json root = parse_json(text);
  check_schema(root);
  const JsonField document(&root);
  Result result;
  result.command = document["command"].texts();
  result.title = join(result.command, " ");
  result.machine.kernel = document["machine"]["kernel"].text_or_empty();
  result.machine.cpu = document["machine"]["cpu"].text_or_empty();
  result.machine.cpus = document["machine"]["cpus"].whole_or_zero();
  if (!document["scope"].absent()) result.scope = Scope::from_flags(document["scope"].texts());
  result.table.elapsed_ns = document["elapsed_ns"].whole_or_zero();
  document["exit_status"].expect(document["exit_status"].whole_or_zero() <= UINT8_MAX, "a status");
  result.exit_status = static_cast<int>(document["exit_status"].whole_or_zero());
  for (const JsonField& saved : document["commands"].elements_or_none()) {
    Result& each = result.commands.emplace_back();
    each.command = saved["words"].texts();
    each.title = saved["command"].text_or_empty();
    each.scope = result.scope;
    for (const JsonField& ns : saved["run_elapsed_ns"].elements_or_none())
      each.run_elapsed_ns.push_back(ns.whole());
  }
  read_tables(document, result);
  read_diagnostics(document, result.diagnostics);

  const auto read_above = words(
      "schema command exit_status elapsed_ns machine notes diagnostics scope commands counts "
      "metrics");
  for (auto member = root.begin(); member != root.end(); ++member) {
    if (std::ranges::count(read_above, member.key()) > 0) continue;
    result.sections.push_back(make_section<no_text, as_saved>(member.key(), std::move(*member)));
  }
  return result;
}

}  // namespace forge_stat::report
