#include "trace/import/perf_script/line_parser.hpp"

#include <algorithm>
#include <array>

#include "base/clock.hpp"
#include "trace/scan.hpp"

namespace forge_stat::trace {
namespace {

std::string_view take_last_digits(std::string_view& text) {
  std::size_t start = text.size();
  while (start > 0 && scan::is_digit(text[start - 1])) --start;
  const std::string_view digits = text.substr(start);
  text.remove_suffix(digits.size());
  return digits;
}

bool take_last_char(std::string_view& text, char wanted) {
  if (!text.ends_with(wanted)) return false;
  text.remove_suffix(1);
  return true;
}

// Every negative number means that perf does not know, and becomes -1.
bool take_last_id(std::string_view& text, std::int32_t& id) {
  std::string_view digits = take_last_digits(text);
  if (!scan::take_number(digits, id)) return false;
  if (take_last_char(text, '-')) id = -1;
  return true;
}

// Takes the blanks before a column. False if there are none, and other text precedes it.
bool take_column_gap(std::string_view& text) {
  if (!text.empty() && !scan::is_blank(text.back())) return false;
  text = scan::drop_last_blanks(text);
  return true;
}

bool take_last_time(std::string_view& text, std::uint64_t& time_ns) {
  constexpr std::size_t kMaxDecimals = 9;
  std::string_view decimals = take_last_digits(text);
  const std::size_t places = decimals.size();
  if (places == 0 || places > kMaxDecimals || !take_last_char(text, '.')) return false;
  std::string_view whole = take_last_digits(text);
  std::uint64_t seconds = 0;
  std::uint64_t fraction = 0;
  if (!scan::take_number(whole, seconds) || !scan::take_number(decimals, fraction)) return false;
  for (std::size_t place = places; place < kMaxDecimals; ++place) fraction *= 10;
  if (seconds > (UINT64_MAX - fraction) / kSecond) return false;
  time_ns = seconds * kSecond + fraction;
  return take_column_gap(text);
}

bool take_cpu_column(std::string_view& text, ScriptLine& line) {
  std::string_view rest = text;
  std::int32_t cpu = -1;
  if (!take_last_char(rest, ']') || !take_last_id(rest, cpu) || !take_last_char(rest, '[') ||
      !take_column_gap(rest)) {
    return false;
  }
  line.cpu = cpu;
  text = rest;
  return true;
}

bool take_task_column(std::string_view& text, ScriptLine& line) {
  std::string_view rest = text;
  std::int32_t pid = -1;
  std::int32_t tid = -1;
  if (!take_last_id(rest, tid)) return false;
  if (take_last_char(rest, '/') && !take_last_id(rest, pid)) return false;
  if (!take_column_gap(rest)) return false;
  line.pid = pid;
  line.tid = tid;
  text = rest;
  return true;
}

// Parses from right to left, because the task's name on the left can contain anything.
bool parse_columns_to_time(std::string_view text, ScriptLine& line) {
  if (!take_last_time(text, line.time_ns)) return false;
  const bool has_cpu = take_cpu_column(text, line);
  const bool has_task = take_task_column(text, line);
  line.comm = text;
  // For a task whose name it does not know, perf prints ":TID".
  std::int32_t tid = 0;
  if (scan::take(text, ":") && scan::take_number(text, tid) && text.empty() && tid == line.tid) {
    line.comm = {};
  }
  // Without this check, an unknown column and all before it would be taken for the task's name.
  return has_cpu || has_task || line.comm.empty();
}

bool parse_columns_after_time(std::string_view text, ScriptLine& line) {
  if (text.empty() || !scan::is_blank(text.front())) return false;
  if (scan::take_token(text, "PERF_RECORD_")) {
    line.payload = text;
    return true;
  }
  std::string_view rest = text;
  std::uint64_t period = 0;
  if (scan::take_number(rest, period) && !rest.empty() && scan::is_blank(rest[0])) {
    line.period = period;
    text = scan::skip_blanks(rest);
  }
  std::string_view name = text.substr(0, text.find(' '));
  name = name.substr(0, name.find('\t'));
  line.payload = scan::skip_blanks(text.substr(name.size()));
  if (!take_last_char(name, ':')) return false;
  line.event = name;
  return !name.empty();
}

// "(PID:TID):(PARENT_PID:PARENT_TID)"
bool parse_fork_or_exit_line(std::string_view text, Record& record) {
  return scan::take(text, "(") && scan::take_number(text, record.pid) && scan::take(text, ":") &&
         scan::take_number(text, record.tid) && scan::take(text, "):(") &&
         scan::take_number(text, record.parent_pid) && scan::take(text, ":") &&
         scan::take_number(text, record.parent_tid) && text == ")";
}

// "[ exec]: NAME:PID/TID"
bool parse_comm_line(std::string_view text, Record& record) {
  record.exec = scan::take_token(text, "exec");
  if (!scan::take(text, ": ") && !scan::take(text, ":\t")) return false;
  const bool whole = take_last_id(text, record.tid) && take_last_char(text, '/') &&
                     take_last_id(text, record.pid) && take_last_char(text, ':');
  record.comm = text;
  return whole;
}

// "[_CPU_WIDE] IN|OUT [preempt] ..."
bool parse_switch_line(std::string_view text, Record& record) {
  scan::take(text, "_CPU_WIDE");
  const bool out = scan::take_token(text, "OUT");
  record.kind = out ? Record::Kind::switch_out : Record::Kind::switch_in;
  record.preempted = out && scan::skip_blanks(text).starts_with("preempt");
  return out || text.starts_with("IN");
}

bool parse_lost_line(std::string_view text, std::uint64_t& lost) {
  if (!scan::take_token(text, "lost")) return false;
  text = scan::skip_blanks(text);
  return scan::take_number(text, lost);
}

}  // namespace

// Flattened so that its speed does not depend on which files it is compiled together with.
[[gnu::flatten]] std::optional<ScriptLine> parse_script_line(std::string_view line) {
  constexpr std::size_t kMaxColumnsBytes = 256;
  line = scan::skip_blanks(line);
  const std::string_view columns = line.substr(0, kMaxColumnsBytes);
  std::optional<ScriptLine> found;
  for (std::size_t colon = columns.find(':'); colon != std::string_view::npos;
       colon = columns.find(':', colon + 1)) {
    ScriptLine candidate;
    if (!parse_columns_to_time(line.substr(0, colon), candidate) ||
        !parse_columns_after_time(line.substr(colon + 1), candidate)) {
      continue;
    }
    if (!found || candidate.comm.size() <= kMaxCommBytes) found = candidate;
    // What looks like a time this early in the line may be part of the task's name.
    if (colon >= kMaxCommBytes) break;
  }
  return found;
}

SidebandStatus parse_sideband_line(std::string_view text, Record& record, std::uint64_t& lost) {
  bool whole = false;
  if (scan::take(text, "COMM")) {
    record.kind = Record::Kind::comm;
    whole = parse_comm_line(text, record);
  } else if (scan::take(text, "FORK")) {
    record.kind = Record::Kind::fork;
    whole = parse_fork_or_exit_line(text, record);
  } else if (scan::take(text, "EXIT")) {
    record.kind = Record::Kind::exit;
    whole = parse_fork_or_exit_line(text, record);
  } else if (scan::take(text, "SWITCH")) {
    whole = parse_switch_line(text, record);
  } else if (scan::take(text, "LOST") && !text.starts_with('_')) {
    record.kind = Record::Kind::lost;
    whole = parse_lost_line(text, lost);
  } else {
    return SidebandStatus::ignored;
  }
  return whole ? SidebandStatus::parsed : SidebandStatus::malformed;
}

bool is_call_chain_line(std::string_view line) {
  constexpr std::size_t kLongerThanAnyPid = 8;
  const std::string_view text = scan::skip_blanks(line);
  const std::size_t digits = std::min(text.find_first_not_of("0123456789abcdef"), text.size());
  if (digits == 0 || (digits < text.size() && !scan::is_blank(text[digits]))) return false;
  return line.starts_with('\t') || line.ends_with(')') || digits >= kLongerThanAnyPid;
}

bool is_perf_message(std::string_view line) {
  static constexpr auto kPhrases = std::to_array<std::string_view>({
      "Warning:",
      "WARNING:",
      "[ perf record:",
      " events and lost ",
      " samples and lost ",
      "Check IO/CPU overload",
      " out of order events",
      "No kallsyms or vmlinux",
      "Failed to open ",
      "continuing without symbols",
      "no symbols found in ",
      "Kernel address maps",
      "kptr_restrict",
      "As no suitable kallsyms",
      "can't be resolved",
      " unknown events!",
      "Is this an older tool",
      "If that is not the case",
      " samples with id not present",
      " unprocessable samples",
  });
  return std::ranges::any_of(kPhrases, [&](std::string_view phrase) {
    return line.find(phrase) != std::string_view::npos;
  });
}

bool is_tracepoint_name(std::string_view name) {
  const std::size_t colon = name.find(':');
  if (colon == std::string_view::npos) return false;
  const std::string_view system = name.substr(0, colon);
  const std::string_view event = name.substr(colon + 1, name.find(':', colon + 1) - colon - 1);
  return system != "mem" &&
         system.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") == std::string::npos &&
         event.find_first_not_of("ukhpPGHISDWebR") != std::string_view::npos;
}

}  // namespace forge_stat::trace
