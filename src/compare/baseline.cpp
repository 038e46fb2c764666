#include "compare/baseline.hpp"

#include <algorithm>
#include <cerrno>

// The iostreams would add to the start-up time of every run.
#define JSON_NO_IO
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace forge_stat::impl {
namespace {

using Node = nlohmann::json;

// Its fourth power, which the statistics need, is still a double.
constexpr double kLargestValue = 1e60;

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
      if (++depth > kMaxBaselineDepth) return true;
    } else if ((character == ']' || character == '}') && depth > 0) {
      --depth;
    }
  }
  return false;
}

// A value of the document, and the way to it for messages.
class Entry {
 public:
  Entry(const Node* node, std::string where) : node_(node), where_(std::move(where)) {}

  [[nodiscard]] bool absent() const { return node_ == nullptr; }

  Entry operator[](const char* key) const {
    if (!absent()) expect(node_->is_object(), "an object");
    const bool found = !absent() && node_->contains(key);
    return {found ? &(*node_)[key] : nullptr, where_.empty() ? key : where_ + "." + key};
  }

  [[nodiscard]] std::vector<Entry> elements() const {
    expect(!absent() && node_->is_array(), "an array");
    std::vector<Entry> all;
    for (const Node& element : *node_) {
      all.emplace_back(&element, fmt::format("{}[{}]", where_, all.size()));
    }
    return all;
  }

  [[nodiscard]] std::string text() const {
    expect(!absent() && node_->is_string(), "a string");
    return node_->get<std::string>();
  }

  [[nodiscard]] std::uint64_t whole() const {
    expect(!absent() && node_->is_number_unsigned(), "a whole number");
    return node_->get<std::uint64_t>();
  }

  [[nodiscard]] std::string text_or_empty() const { return absent() ? "" : text(); }
  [[nodiscard]] std::uint64_t whole_or_zero() const { return absent() ? 0 : whole(); }
  [[nodiscard]] bool is_true() const {
    return !absent() && node_->is_boolean() && node_->get<bool>();
  }

  [[nodiscard]] std::vector<std::optional<double>> runs(double least) const {
    expect(!absent() && node_->is_array(), "an array");
    std::vector<std::optional<double>> values;
    for (const Node& element : *node_) {
      const std::optional<double>& value = values.emplace_back(
          element.is_number() ? std::optional(element.get<double>()) : std::nullopt);
      expect(value ? *value >= least && *value <= kLargestValue : element.is_null(),
             "an array of measured values and nulls");
    }
    return values;
  }

  void expect(bool holds, const char* what) const {
    if (holds) return;
    throw Error(absent() ? fmt::format("it is damaged: {} is missing", where_)
                         : fmt::format("it is damaged: {} is not {}", where_, what));
  }

 private:
  const Node* node_;
  std::string where_;
};

Node parse_document(std::string_view text) {
  if (trim(text).empty()) throw Error("it is empty");
  if (nests_too_deep(text)) throw Error(fmt::format("it nests deeper than {}", kMaxBaselineDepth));
  try {
    // The parser would take a NUL for the end of the file.
    const std::size_t nul = text.find('\0');
    if (nul != text.npos) throw Error("it is damaged, or not JSON in UTF-8: it has a NUL byte");
    return Node::parse(text.begin(), text.end());
  } catch (const Node::exception& error) {
    constexpr std::size_t kLongestCause = 160;
    const std::string_view cause = error.what();
    throw Error("it is damaged, or not one JSON document: " +
                printable(cause.substr(cause.find("] ") + 2, kLongestCause)));
  }
}

// Members are set one by one: when a nested initialiser is followed by one that throws, GCC 12
// destroys the first twice.
Series series_in(const Entry& row, const char* name, double least) {
  Series series;
  series.quantity.name = row[name].text();
  series.quantity.id = row["id"].text_or_empty();
  series.quantity.cgroup = row["cgroup"].text_or_empty();
  series.runs = row["runs"].runs(least);
  return series;
}

Series count_in(const Entry& count) {
  Series series = series_in(count, "event", 0);
  const std::string status = count["status"].text();
  const bool has_values = !series.values().empty();
  count["status"].expect(
      has_values == (status == "counted"),
      has_values ? "'counted', though its runs have values" : "borne out by its runs");
  series.supported = status != "not_supported";
  series.quantity.unit = count["unit"].text_or_empty();
  series.estimated = count["running_ns"].whole_or_zero() < count["enabled_ns"].whole_or_zero();
  series.levels = count["levels"].text_or_empty();
  series.filter = count["filter"].text_or_empty();
  return series;
}

Series metric_in(const Entry& metric) {
  Series series = series_in(metric, "name", -kLargestValue);
  series.quantity.metric = true;
  series.estimated = metric["approximate"].is_true();
  series.formula = metric["formula"].text_or_empty();
  return series;
}

std::vector<std::string> words_in(const Entry& command) {
  std::vector<std::string> all;
  for (const Entry& word : command.elements()) all.push_back(word.text());
  return all;
}

// Sets the title, and returns the command_index of the rows to take.
std::size_t choose_command(const Entry& document, std::span<const std::string> wanted,
                           Baseline& baseline) {
  baseline.measurements.title = join(words_in(document["command"]), " ");
  if (document["commands"].absent()) return 0;
  const std::vector<Entry> commands = document["commands"].elements();
  for (std::size_t index = 0; index < commands.size(); ++index) {
    const std::vector<std::string> own = words_in(commands[index]["words"]);
    if (!std::equal(own.begin(), own.end(), wanted.begin(), wanted.end())) continue;
    baseline.measurements.title = join(own, " ");
    return index;
  }
  baseline.warnings.push_back(
      fmt::format("the baseline compares {} other commands, and the first is taken: {}",
                  commands.size(), quote(baseline.measurements.title)));
  return 0;
}

Baseline baseline_in(const Node& root, std::span<const std::string> command) {
  if (!root.is_object() || !root.contains("schema")) {
    throw Error("it has no schema, so --export-json did not write it");
  }
  const Entry document(&root, "");
  const std::uint64_t schema = document["schema"].whole();
  if (schema > kExportSchema) {
    throw Error(
        fmt::format("its schema is {}, and a newer forge-stat than this one, which reads "
                    "up to {}, wrote it",
                    schema, kExportSchema));
  }
  document["schema"].expect(schema > 0, "a version");

  Baseline baseline;
  baseline.machine.kernel = document["machine"]["kernel"].text_or_empty();
  baseline.machine.cpu = document["machine"]["cpu"].text_or_empty();
  baseline.machine.cpus = document["machine"]["cpus"].whole_or_zero();
  Measurements& all = baseline.measurements;
  if (!document["scope"].absent()) all.scope = words_in(document["scope"]);
  const std::size_t chosen = choose_command(document, command, baseline);
  const auto take = [&](const Entry& rows, Series (*read)(const Entry&)) {
    for (const Entry& row : rows.elements()) {
      if (row["command_index"].whole_or_zero() != chosen) continue;
      all.runs = std::max(all.runs, all.series.emplace_back(read(row)).runs.size());
    }
  };
  take(document["counts"], count_in);
  if (!document["metrics"].absent()) take(document["metrics"], metric_in);
  if (all.series.empty()) throw Error("it has no counts");

  // Gates are applied only when every run has succeeded.
  const std::uint64_t status = document["exit_status"].whole_or_zero();
  if (status != 0 && document["gates"].absent()) {
    baseline.warnings.push_back(fmt::format(
        "the baseline ended with status {}, so its runs may not have done all their work", status));
  }
  return baseline;
}

}  // namespace

Baseline parse_baseline(std::string_view text, const std::string& path,
                        std::span<const std::string> command) {
  try {
    Baseline baseline = baseline_in(parse_document(text), command);
    baseline.measurements.title += fmt::format(", from {}", path);
    return baseline;
  } catch (const Error& error) {
    throw Error(fmt::format("cannot use {} as the baseline: {}", quote(path), error.what()));
  }
}

Baseline read_baseline(const std::string& path, std::span<const std::string> command) {
  const std::optional<std::string> text = read_file(path, kMaxBaselineBytes);
  if (!text) {
    const int error = errno;
    throw system_error(
        "cannot read the baseline " + quote(path), error,
        error == EFBIG ? fmt::format("the limit is {} MiB", kMaxBaselineBytes >> 20) : "");
  }
  return parse_baseline(*text, path, command);
}

std::optional<std::string> machine_difference(const MachineInfo& then, const MachineInfo& now) {
  std::vector<std::string> differences;
  const auto check = [&](const char* what, const std::string& old, const std::string& current) {
    if (old == current) return;
    differences.push_back(fmt::format("{} was {} and is {}", what, quote(old), quote(current)));
  };
  check("the CPU", then.cpu, now.cpu);
  check("the number of CPUs", fmt::format("{}", then.cpus), fmt::format("{}", now.cpus));
  check("the kernel", then.kernel, now.kernel);
  if (differences.empty()) return std::nullopt;
  return "the machine differs from the baseline's: " + join(differences, "; ");
}

}  // namespace forge_stat::impl
