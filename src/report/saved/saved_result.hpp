#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/atomic_file.hpp"
#include "result/result.hpp"

namespace forge_stat::report {

// The document of --export-json. docs/output.md describes it.

inline constexpr std::uint64_t kExportSchema = 1;
inline constexpr std::size_t kMaxSavedBytes = std::size_t{256} << 20;
inline constexpr std::size_t kMaxSavedDepth = 32;

std::string export_json(const Result& result);
// The same without holding the document in memory. Throws Error.
void export_json(const Result& result, AtomicFile& file);

struct SavedInterval {
  std::uint64_t time_ns = 0;  // Its end, from the start of the run.
  Table table;
};

// Reads what any release has exported. Each further key, such as "sched" or "gates", becomes a
// section that has its JSON, and its text if that was saved. Throws Error for anything but a whole
// document of a schema that we know.
Result parse_saved_result(std::string_view text, std::vector<SavedInterval>* intervals = nullptr);

// That of the comparison that a result was saved with.
std::optional<double> saved_margin(const Result& saved);

// For readers of files, which have only a row's label, "cycles [cpu_atom]", and its values.
EventKey key_from_label(const std::string& label);
// The row must have its unit. It is then counted if any run has a value.
void set_runs(Row& row, std::vector<std::optional<long double>> runs);

// The export of one command, with the other commands of the document that it is about to replace.
// `earlier` must have passed parse_saved_result(), and have commands.
std::string with_other_commands(const Result& result, std::string_view earlier);

constexpr const char* origin_name(Origin origin) {
  return origin == Origin::perf_text ? "perf_text" : "perf_record";
}

constexpr const char* status_name(Status status) {
  if (status == Status::counted) return "counted";
  return status == Status::not_counted ? "not_counted" : "not_supported";
}

}  // namespace forge_stat::report
