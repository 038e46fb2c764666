#include "saved/perf_line.hpp"

#include <algorithm>

#include "base/escape.hpp"
#include "base/text.hpp"
#include "forge_stat/error.hpp"
#include "report/json.hpp"
#include "report/saved/saved_result.hpp"

namespace forge_stat::saved {
namespace {

constexpr std::string_view kDigits = "0123456789";

// The fields of a line, whichever format they came in.
struct PerfFields {
  std::string time;
  std::string id;
  std::string cpus;
  std::string value;
  std::string unit;
  std::string event;
  std::string cgroup;
  std::string noise;
  std::string running;
  std::string percent;
  std::string metric_value;
  std::string metric_unit;
};

bool is_whole(std::string_view text) {
  return !text.empty() && text.find_first_not_of(kDigits) == text.npos;
}

bool looks_like_a_value(std::string_view text) {
  return text.starts_with("<not") || (text.find_first_of(kDigits) != text.npos &&
                                      text.find_first_not_of("0123456789.,+-eE ") == text.npos);
}

// perf writes the decimal mark of its locale.
long double decimal_in(std::string text) {
  std::ranges::replace(text, ',', '.');
  const std::size_t mark = std::min(text.find('.'), text.size());
  const auto whole = parse_unsigned(std::string_view(text).substr(0, mark));
  const auto fraction = parse_double("0" + text.substr(mark));
  if (!whole || !fraction || text.find_first_not_of("0123456789.") != text.npos) {
    throw Error(
        fmt::format("{} is not a number as perf prints it: has a spreadsheet rounded it, "
                    "or grouped its digits?",
                    quote(text)));
  }
  return static_cast<long double>(*whole) + *fraction;
}

long double nearest_whole(long double value) {
  if (value >= 0x1p63L) return value;
  const auto whole = static_cast<long double>(static_cast<std::uint64_t>(value));
  return value - whole < 0.5L ? whole : whole + 1;
}

Row row_from(const PerfFields& fields) {
  Row row;
  row.key = report::key_from_label(fields.event);
  row.aggregate = {fields.id, parse_unsigned(fields.cpus).value_or(1)};
  row.cgroup = fields.cgroup;
  row.unit = fields.unit == "msec" ? "ns" : fields.unit;
  const long double percent = decimal_in(fields.percent);
  const auto running = parse_unsigned(fields.running);
  if (!running || percent > 100) throw Error("its running time or its percentage is damaged");
  // perf gives only the share of the time, to two decimals.
  row.count.running_ns = *running;
  row.count.enabled_ns = scale_count(
      *running, 10000,
      std::max<std::uint64_t>(static_cast<std::uint64_t>(nearest_whole(100 * percent)), 1));
  if (*running == 0 && percent < 100) row.lacks_times = true;
  row.lacks_raw = true;

  if (fields.value.starts_with("<not")) {
    const bool supported = fields.value.find("supported") == std::string::npos;
    row.count.status = supported ? Status::not_counted : Status::not_supported;
    row.reason = "perf says so";
    row.runs.resize(1);
    return row;
  }
  // perf prints 0, 2 or 6 decimals.
  const std::size_t mark = fields.value.find_last_of(".,");
  if (mark != std::string::npos && fields.value.size() - mark == 4) {
    throw Error(
        fmt::format("{} may have a fraction or grouped digits: give the file as perf wrote it",
                    quote(fields.value)));
  }
  const long double value = decimal_in(fields.value) * (fields.unit == "msec" ? 1e6L : 1);
  report::set_runs(row, {row.unit == "ns" ? nearest_whole(value) : value});
  if (!fields.noise.empty()) row.stated_noise = static_cast<double>(decimal_in(fields.noise));
  return row;
}

bool is_derived_column(std::string_view unit) {
  return unit.empty() || unit == "(null)" || unit == "CPUs utilized" || unit == "GHz" ||
         unit.ends_with("/sec") || unit.starts_with("of all ") || unit.ends_with("cycles idle") ||
         unit.starts_with("insn per cycle") || unit == "stalled cycles per insn";
}

// A vendor's metric has its unit before its name: "%  tma_retiring".
std::optional<Metric> metric_from(const PerfFields& fields) {
  std::string value = fields.metric_value;
  std::ranges::replace(value, ',', '.');
  const std::string_view text = trim(fields.metric_unit);
  if (is_derived_column(text) || !parse_double(value)) return std::nullopt;
  const std::size_t gap = text.find("  ");
  Metric metric;
  metric.name = trim(text.substr(gap == text.npos ? 0 : gap));
  if (gap != text.npos) metric.unit = text.substr(0, gap);
  metric.id = fields.id;
  metric.cgroup = fields.cgroup;
  metric.value = parse_double(value);
  metric.runs = {metric.value};
  return metric;
}

PerfLine line_from(const PerfFields& fields) {
  PerfLine line;
  if (!fields.time.empty() && fields.time != "summary")
    line.time_ns =
        static_cast<std::uint64_t>(nearest_whole(std::min(decimal_in(fields.time), 1e9L) * 1e9L));
  if (!fields.event.empty()) line.row = row_from(fields);
  line.metric = metric_from(fields);
  return line;
}

// perf never quotes a field, but a spreadsheet does.
std::vector<std::string> split_fields(std::string_view line, std::string_view separator) {
  std::vector<std::string> fields;
  for (;;) {
    while (separator != " " && line.starts_with(' ')) line.remove_prefix(1);
    const char last = line.starts_with('"') ? '"' : '>';
    const std::size_t close =
        line.starts_with('"') || line.starts_with("<not ") ? line.find(last, 1) : line.npos;
    const std::size_t end = line.find(separator, close == line.npos ? 0 : close);
    std::string_view field = trim(line.substr(0, end));
    if (field.size() >= 2 && field.starts_with('"') && field.ends_with('"'))
      field = trim(field.substr(1, field.size() - 2));
    fields.emplace_back(field);
    if (end == line.npos) return fields;
    line.remove_prefix(end + separator.size());
  }
}

// [time,] [id, [cpus,]]
bool take_leading(std::span<const std::string> leading, PerfFields& fields) {
  if (!leading.empty() &&
      (leading[0] == "summary" || (looks_like_a_value(leading[0]) && !is_whole(leading[0])))) {
    fields.time = leading[0];
    leading = leading.subspan(1);
  }
  if (leading.empty()) return true;
  fields.id = leading[0];
  if (leading.size() > 1) fields.cpus = leading[1];
  return !fields.id.empty() && !looks_like_a_value(fields.id) &&
         (leading.size() == 1 || (leading.size() == 2 && is_whole(fields.cpus)));
}

// event, [cgroup,] [variance%,] running ns, running %, [metric value, metric unit]
bool take_trailing(std::span<const std::string> rest, std::string_view separator,
                   PerfFields& fields) {
  std::size_t at = 1;
  fields.event = rest[0];
  const auto is_times = [&] {
    return at + 1 < rest.size() && is_whole(rest[at]) && looks_like_a_value(rest[at + 1]);
  };
  // The separator may also stand between an event's terms, or before its modifiers.
  while (at < rest.size() && !is_times() && !rest[at].ends_with('%') &&
         (std::ranges::count(fields.event, '/') % 2 == 1 || separator == ":" ||
          rest[at].starts_with('['))) {
    fields.event.append(separator).append(rest[at++]);
  }
  if (at < rest.size() && !rest[at].ends_with('%') && !looks_like_a_value(rest[at]))
    fields.cgroup = rest[at++];
  if (at < rest.size() && rest[at].ends_with('%')) {
    fields.noise = trim(std::string_view(rest[at]).substr(0, rest[at].size() - 1));
    ++at;
  }
  if (!is_times()) return false;
  fields.running = rest[at];
  fields.percent = rest[at + 1];
  if (at + 3 < rest.size()) {
    fields.metric_value = rest[at + 2];
    fields.metric_unit = rest[at + 3];
  }
  return true;
}

std::optional<PerfFields> count_fields_in(std::span<const std::string> all,
                                          std::string_view separator) {
  for (std::size_t at = 0; at <= 3 && at + 2 < all.size(); ++at) {
    PerfFields fields{.value = all[at], .unit = all[at + 1]};
    if (looks_like_a_value(all[at]) && !looks_like_a_value(all[at + 1]) && !all[at + 2].empty() &&
        !looks_like_a_value(all[at + 2]) && take_leading(all.first(at), fields) &&
        take_trailing(all.subspan(at + 2), separator, fields)) {
      return fields;
    }
  }
  return std::nullopt;
}

// A row's further metric has a line of its own, in which the fields of the count are empty.
std::optional<PerfFields> metric_fields_in(std::span<const std::string> all) {
  const auto gap = std::ranges::search_n(all, 3, std::string());
  PerfFields fields;
  if (gap.empty() || !take_leading({all.begin(), gap.begin()}, fields)) return std::nullopt;
  const auto value =
      std::find_if(gap.end(), all.end(), [](const auto& each) { return looks_like_a_value(each); });
  if (value != all.end() && value + 1 != all.end()) {
    if (looks_like_a_value(value[1])) return std::nullopt;  // As in a spreadsheet's line of sums.
    fields.metric_value = value[0];
    fields.metric_unit = value[1];
  }
  return fields;
}

}  // namespace

std::optional<PerfLine> parse_csv_line(std::string_view line, std::string_view separator) {
  const std::vector<std::string> all = split_fields(trim(line), separator);
  std::optional<PerfFields> fields = count_fields_in(all, separator);
  if (!fields &&
      std::ranges::count_if(all, [](auto& each) { return looks_like_a_value(each); }) <= 3)
    fields = metric_fields_in(all);
  if (fields) return line_from(*fields);
  const auto first = std::span(all).first(std::min<std::size_t>(all.size(), 3));
  if (all.size() < 3 || std::ranges::none_of(first, looks_like_a_value)) return std::nullopt;
  throw Error(fmt::format("it does not have the fields of perf's other rows{}",
                          separator == "," ? ". It may be cut short, or have decimal commas, which "
                                             "LC_ALL=C or -x ';' avoids"
                                           : ". Is it cut short?"));
}

std::string separator_of(std::string_view line) {
  line = trim(line);
  std::vector<std::string> candidates{";", "\t", ",", "|", ":", " "};
  // Any other is what follows the first field, perhaps twice for an empty unit.
  const std::size_t start =
      line.starts_with("<not") ? line.find('>') + 1 : line.find_first_not_of("0123456789.CPUSDN-");
  if (start < line.size()) {
    for (std::size_t size = 1; size <= 3; ++size) candidates.emplace_back(line.substr(start, size));
  }
  for (const std::string& separator : candidates) {
    if (count_fields_in(split_fields(line, separator), separator)) return separator;
  }
  return "";
}

std::optional<PerfLine> parse_json_line(std::string_view line) {
  line = trim(line);
  const bool has_count = line.find("\"counter-value\"") != line.npos;
  if (has_count && !line.starts_with('{')) throw Error("it has other text before its row");
  if (!line.starts_with('{') || (!has_count && line.find("\"metric-value\"") == line.npos))
    return std::nullopt;
  // Only scalars are wanted, so nothing nested is ever built.
  const auto parse = [](std::string_view text) {
    return nlohmann::json::parse(text, [](int depth, auto, auto&) { return depth <= 1; }, false);
  };
  nlohmann::json object = parse(line);
  // Some versions of perf write nan as a metric's value, or leave the object open when it has none.
  const std::size_t end = line.find(',', line.find("\"pcnt-running\""));
  if (object.is_discarded() && end != line.npos && !is_whole(line.substr(end + 1, 1)))
    object = parse(std::string(line.substr(0, end)) + "}");
  if (!object.is_object()) {
    if (!has_count) return std::nullopt;
    throw Error(
        "it is not valid JSON. It may be cut short, or have decimal commas, which LC_ALL=C avoids");
  }
  const auto text = [&](const char* key) -> std::string {
    const auto found = object.find(key);
    if (found == object.end()) return "";
    if (found->is_string()) return found->get<std::string>();
    if (found->is_number_float()) return fmt::format("{:.9f}", found->get<double>());
    return found->is_number() ? fmt::format("{}", found->get<std::uint64_t>()) : "";
  };
  PerfFields fields{text("interval"),
                    "",
                    text("aggregate-number"),
                    text("counter-value"),
                    text("unit"),
                    text("event"),
                    text("cgroup"),
                    text("variance"),
                    text("event-runtime"),
                    text("pcnt-running"),
                    text("metric-value"),
                    text("metric-unit")};
  if (fields.cpus.empty()) fields.cpus = text("counters");
  for (const char* key : {"thread", "process", "comm", "core", "cache", "cluster", "die", "socket",
                          "node", "command", "rank", "host"})
    fields.id += text(key);
  if (object.contains("cpu")) fields.id = "CPU" + text("cpu");
  if (has_count && fields.event.empty()) throw Error("it names no event");
  return line_from(fields);
}

}  // namespace forge_stat::saved
