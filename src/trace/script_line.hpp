#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "trace/record.hpp"

namespace forge_stat::impl {

inline constexpr std::size_t kLongestComm = 15;

// One record as `perf script` prints it: COMM PID/TID [CPU] SECONDS: PERIOD EVENT: PAYLOAD.
struct ScriptLine {
  std::string_view comm;
  std::int32_t pid = -1;
  std::int32_t tid = -1;
  std::int32_t cpu = -1;
  std::uint64_t time_ns = 0;
  bool has_period = false;
  std::string_view event;    // Empty if the line is not a sample.
  std::string_view payload;  // If it is not, what follows "PERF_RECORD_".
};

std::optional<ScriptLine> parse_script_line(std::string_view line);

enum class SideRecord : std::uint8_t { understood, of_no_use, malformed };

// Completes `record` from what follows "PERF_RECORD_". Sets `lost` if that is its kind.
SideRecord parse_side_record(std::string_view text, Record& record, std::uint64_t& lost);

// These two are for lines that are not records.
bool is_call_chain_line(std::string_view line);
bool is_perf_message(std::string_view line);

// Text does not say, so this goes by the form of the name.
bool is_tracepoint_name(std::string_view name);

}  // namespace forge_stat::impl
