#include "trace/import/perf_script/line_parser.hpp"

#include <algorithm>
#include <array>

#include "base/clock.hpp"
#include "trace/scan.hpp"

namespace forge_stat::trace {
namespace {

constexpr std::size_t kMaxColumnsBytes = 256;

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

std::string_view last_word(std::string_view text) {
  std::size_t start = text.size();
  while (start > 0 && !scan::is_blank(text[start - 1])) --start;
  return text.substr(start);
}

std::string_view without_last_word(std::string_view text) {
  text.remove_suffix(last_word(text).size());
  return scan::drop_last_blanks(text);
}

// perf pads each number to a width, which is all that tells some columns apart. This counts the
// blanks before the last word too.
std::size_t last_column_width(std::string_view text) {
  return text.size() - without_last_word(text).size();
}

// "2025-01-31 23:59:59.000001". It is in local time, which can jump, so it is not used.
bool take_time_of_day(std::string_view& text) {
  const std::string_view time = last_word(text);
  if (time.size() < 10 || time[2] != ':' || time[5] != ':' || time[8] != '.') return false;
  const std::string_view rest = without_last_word(text);
  const std::string_view date = last_word(rest);
  if (date.size() != 10 || date[4] != '-' || date[7] != '-') return false;
  text = without_last_word(rest);
  return true;
}

// A few letters, such as K for kernel mode or Sp for a preemption.
bool take_misc_column(std::string_view& text) {
  const std::string_view word = last_word(text);
  if (word.empty() || word.size() > 3 || word.front() == 'p' ||
      word.find_first_not_of("KUHGgMESp") != std::string_view::npos) {
    return false;
  }
  text = without_last_word(text);
  return true;
}

// With -L the CPU has no brackets. It is narrower than a thread's id, which is before it.
bool take_bare_cpu_column(std::string_view& text, ScriptLine& line) {
  constexpr std::size_t kCpuWidth = 4;
  constexpr std::size_t kLeastTaskWidth = 6;
  std::string_view digits = last_word(text);
  const std::string_view rest = without_last_word(text);
  std::string_view before_task = rest;
  ScriptLine task;
  if (digits.size() >= kCpuWidth || !take_task_column(before_task, task)) return false;
  const bool padded = last_column_width(text) == kCpuWidth &&
                      (before_task.empty() || last_column_width(rest) >= kLeastTaskWidth);
  std::uint16_t cpu = 0;
  if (!(padded || task.pid >= 0) || !scan::take_number(digits, cpu) || !digits.empty())
    return false;
  line.cpu = cpu;
  text = rest;
  return true;
}

// -F +machine_pid,+vcpu puts these first, for the samples of a guest.
void drop_guest_columns(std::string_view& comm) {
  for (const std::string_view label : {"VM:", "VCPU:"}) {
    std::string_view rest = comm;
    std::int32_t number = 0;
    if (!scan::take(rest, label)) continue;
    rest = scan::skip_blanks(rest);
    if (scan::take_number(rest, number)) comm = scan::skip_blanks(rest);
  }
}

// Parses from right to left, because the task's name on the left can contain anything.
bool parse_task_columns(std::string_view text, ScriptLine& line) {
  bool has_cpu = take_cpu_column(text, line);
  if (!has_cpu) {
    take_time_of_day(text);
    take_misc_column(text);
    has_cpu = take_cpu_column(text, line) || take_bare_cpu_column(text, line);
  }
  const bool has_task = take_task_column(text, line);
  if (text.starts_with('V')) drop_guest_columns(text);
  line.comm = text;
  // For a task whose name it does not know, perf prints ":TID".
  std::int32_t tid = 0;
  if (scan::take(text, ":") && scan::take_number(text, tid) && text.empty() && tid == line.tid) {
    line.comm = {};
  }
  // Without this check, an unknown column and all before it would be taken for the task's name.
  return has_cpu || has_task ||
         (line.comm.size() <= kMaxCommBytes && line.comm.find("] ") == std::string_view::npos &&
          !line.comm.ends_with(']'));
}

bool parse_columns_to_time(std::string_view text, ScriptLine& line) {
  return take_last_time(text, line.time_ns.emplace()) && parse_task_columns(text, line);
}

// With no time between them, a number before the event is a period or a thread's id. `text` starts
// where the line does.
void take_untimed_period(std::string_view& text, ScriptLine& line) {
  constexpr std::size_t kPeriodWidth = 10;
  std::string_view digits = last_word(text);
  std::uint64_t period = 0;
  if (!scan::take_number(digits, period) || !digits.empty()) return;
  const std::string_view rest = without_last_word(text);
  std::string_view scratch = scan::skip_blanks(text);
  ScriptLine other;
  const bool wide = last_column_width(text) >= kPeriodWidth;
  if (!wide && take_bare_cpu_column(scratch, other)) return;
  scratch = rest;
  const bool follows_task = take_time_of_day(scratch) || take_cpu_column(scratch, other) ||
                            (take_task_column(scratch, other) && other.pid >= 0);
  if (!wide && !follows_task) return;
  line.period = period;
  text = rest;
}

bool looks_like_perf(const ScriptLine& line) {
  static constexpr auto kCommonParts =
      std::to_array<std::string_view>({"cycles", "clock", "faults", "instructions", "branch",
                                       "cache", "switches", "migrations", "-load", "-store"});
  const std::string_view name = line.event;
  const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
  if (name.empty() || name == "IPC" || name == "ilen" || name == "insn") return false;
  if (line.cpu >= 0 || line.pid >= 0 || line.period || name == "metric") return true;
  if (is_tracepoint_name(name)) return !scan::is_digit(name[name.find(':') + 1]) && !has("/");
  const std::string_view stem = name.substr(0, name.find(':'));
  if (name.front() != '/' && !has("//") && std::ranges::count(name, '/') == 2) return true;
  return stem == "cs" || stem == "mem" || std::ranges::any_of(kCommonParts, has) ||
         (line.tid >= 0 && (has(".") || has("_")));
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
  // With -F -event, a system call's first argument stands here.
  const bool argument = !line.period && line.payload.starts_with("0x") &&
                        name.find_first_of(":/") == std::string_view::npos;
  return !name.empty() && !argument;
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

std::optional<ScriptLine> parse_untimed_line(std::string_view line) {
  constexpr std::size_t kLongestName = 4 * kMaxCommBytes;  // Re-encoding can lengthen one.
  std::optional<ScriptLine> found;
  for (std::string_view rest = scan::skip_blanks(line);
       !rest.empty() && line.size() - rest.size() < kMaxColumnsBytes;) {
    std::string_view columns = scan::drop_last_blanks(line.substr(0, line.size() - rest.size()));
    std::string_view word = rest.substr(0, rest.find_first_of(" \t"));
    ScriptLine candidate{.payload = rest};
    const bool sideband = scan::take(candidate.payload, "PERF_RECORD_");
    rest = scan::skip_blanks(rest.substr(word.size()));
    if (!sideband) {
      if (!take_last_char(word, ':')) continue;
      // What follows a time is not for this function to rescue.
      if (!word.empty() && word.find_first_not_of("0123456789.") == std::string_view::npos) break;
      candidate.event = word;
      candidate.payload = rest;
      take_untimed_period(columns, candidate);
    }
    if (!parse_task_columns(scan::skip_blanks(columns), candidate) ||
        candidate.comm.size() > kLongestName || !(sideband || looks_like_perf(candidate))) {
      continue;
    }
    // What looked like an event earlier in the line may have been part of the task's name.
    const bool has_ids = candidate.tid >= 0 || candidate.cpu >= 0;
    if (!found || (has_ids && candidate.comm.size() <= kMaxCommBytes)) found = candidate;
    if (has_ids || scan::skip_blanks(columns).size() >= kMaxCommBytes) break;
    if (!rest.empty() && is_tracepoint_name(word) && !scan::is_digit(rest.front())) break;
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
