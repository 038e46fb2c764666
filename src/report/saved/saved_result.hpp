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

// Reads what any release has exported. Each further key, such as "sched" or "gates", becomes a
// section that has its JSON and no text. Throws Error for anything but a whole document of a
// schema that we know.
Result parse_saved_result(std::string_view text);

// The export of one command, with the other commands of the document that it is about to replace.
// `earlier` must have passed parse_saved_result(), and have commands.
std::string with_other_commands(const Result& result, std::string_view earlier);

constexpr const char* status_name(Status status) {
  if (status == Status::counted) return "counted";
  return status == Status::not_counted ? "not_counted" : "not_supported";
}

}  // namespace forge_stat::report
