#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "trace/record.hpp"

namespace forge_stat::trace {

inline constexpr std::size_t kMaxCommBytes = 15;

// One record as `perf script` prints it. With -F, any column but the event may be absent:
// COMM PID/TID [CPU] MISC DATE TIME_OF_DAY SECONDS: PERIOD EVENT: PAYLOAD
struct ScriptLine {
  std::string_view comm;
  std::int32_t pid = -1;
  std::int32_t tid = -1;
  std::int32_t cpu = -1;
  std::optional<std::uint64_t> time_ns;
  std::optional<std::uint64_t> period;
  std::string_view event;    // Empty for a sideband line, such as PERF_RECORD_COMM.
  std::string_view payload;  // For a sideband line, what follows "PERF_RECORD_".
};

// For a line that has the SECONDS column.
std::optional<ScriptLine> parse_script_line(std::string_view line);

// For one that lacks it. Much prose has this form too, so it takes only a line whose columns or
// event's name look like perf's.
std::optional<ScriptLine> parse_untimed_line(std::string_view line);

enum class SidebandStatus : std::uint8_t { parsed, ignored, malformed };

// Completes `record` from what follows "PERF_RECORD_". Sets `lost` if that is its kind.
SidebandStatus parse_sideband_line(std::string_view text, Record& record, std::uint64_t& lost);

// The text does not give an event's type, so this guesses from the form SYSTEM:EVENT.
bool is_tracepoint_name(std::string_view name);

}  // namespace forge_stat::trace
