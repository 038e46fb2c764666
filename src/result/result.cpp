#include "result/result.hpp"

#include <algorithm>
#include <cmath>

#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace forge_stat::impl {
namespace {

Spread spread_of_runs(const Row& row) {
  std::vector<std::uint64_t> values;
  for (const auto& run : row.runs) {
    if (run) values.push_back(*run);
  }
  return spread_of(values);
}

std::string what_befell(const Row& row) {
  if (row.count.status == Status::not_supported) return "not supported: " + row.reason;
  if (row.count.status == Status::not_counted) return "not counted: " + row.reason;
  if (std::find(row.runs.begin(), row.runs.end(), std::nullopt) != row.runs.end()) {
    return "not counted in every run: the mean is of the runs that were";
  }
  if (!row.multiplexed()) return "";
  return "multiplexed: the PMU has too few counters, so each ran for only part of the time";
}

}  // namespace

Spread spread_of(std::span<const std::uint64_t> values) {
  if (values.empty()) return {};
  const auto size = static_cast<long double>(values.size());
  long double sum = 0;
  for (const std::uint64_t value : values) sum += value;
  const long double mean = sum / size;
  long double squares = 0;
  for (const std::uint64_t value : values) squares += (value - mean) * (value - mean);
  if (values.size() == 1) return {mean, 0};
  return {mean, std::sqrt(static_cast<double>(squares / (size - 1) / size))};
}

long double Row::amount() const {
  return (runs.size() > 1 ? spread_of_runs(*this).mean : count.value) * scale;
}

std::optional<long double> Row::amount_in(std::size_t run) const {
  if (!runs[run]) return std::nullopt;
  return static_cast<long double>(*runs[run]) * scale;
}

double Row::noise_percent() const { return spread_of_runs(*this).percent(); }

std::string name_list(std::span<const std::string> names) {
  constexpr std::size_t kMostShown = 8;
  std::vector<std::string> distinct;
  for (const std::string& name : names) {
    std::string quoted = quote(name);
    if (std::find(distinct.begin(), distinct.end(), quoted) == distinct.end()) {
      distinct.push_back(std::move(quoted));
    }
  }
  if (distinct.size() <= kMostShown) return join(distinct, ", ");
  return fmt::format("{} and {} more", join(std::span(distinct).first(kMostShown), ", "),
                     distinct.size() - kMostShown);
}

void add_notes(std::vector<Note>& notes, std::span<const Note> more) {
  for (const Note& note : more) {
    if (std::find(notes.begin(), notes.end(), note) == notes.end()) notes.push_back(note);
  }
}

std::string note_lines(std::span<const Note> notes) {
  std::string lines;
  for (const Note& note : notes) lines += fmt::format("# note: {}\n", note.text);
  return lines;
}

std::optional<std::string> strict_failure(std::span<const Note> notes) {
  std::vector<std::string> flaws;
  for (const Note& note : notes) {
    if (note.flaw) flaws.push_back(note.text);
  }
  if (flaws.empty()) return std::nullopt;
  return "--strict: " + join(flaws, "\n  ");
}

std::vector<Note> notes_on_rows(std::span<const Row> rows) {
  std::vector<std::pair<std::string, std::vector<std::string>>> names_by_fate;
  for (const Row& row : rows) {
    const std::string fate = what_befell(row);
    if (fate.empty()) continue;
    auto same = std::find_if(names_by_fate.begin(), names_by_fate.end(),
                             [&](const auto& entry) { return entry.first == fate; });
    if (same == names_by_fate.end()) same = names_by_fate.insert(same, {fate, {}});
    same->second.push_back(row.name);
  }
  std::vector<Note> notes;
  notes.reserve(names_by_fate.size());
  for (const auto& [fate, names] : names_by_fate) {
    notes.push_back({name_list(names) + " " + fate, true});
  }
  return notes;
}

}  // namespace forge_stat::impl
