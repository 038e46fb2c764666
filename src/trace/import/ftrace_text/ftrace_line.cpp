#include "trace/import/ftrace_text/ftrace_line.hpp"

#include <algorithm>

#include "trace/scan.hpp"

namespace forge_stat::trace {
namespace {

constexpr std::size_t kFtraceCommColumns = 16;
constexpr std::size_t kMostBytesBeforeTid = 512;

bool take_ftrace_id(std::string_view& text, std::int32_t& id) {
  text = scan::skip_blanks(text);
  return !text.empty() && scan::is_digit(text.front()) && scan::take_number(text, id);
}

void skip_ftrace_flags(std::string_view& text) {
  while (!text.empty() && !scan::is_blank(text.front())) text.remove_prefix(1);
}

// "2.346557:", "50525us+:", or "1234:" from a clock that does not count time.
bool take_ftrace_time(std::string_view& text, FtraceLine& line) {
  constexpr std::uint64_t kSecondNs = 1'000'000'000;
  text = scan::skip_blanks(text);
  std::uint64_t whole = 0;
  if (!scan::take_number(text, whole)) return false;
  if (scan::take(text, ".")) {
    if (whole >= UINT64_MAX / kSecondNs) return false;
    std::uint64_t ns = whole * kSecondNs;
    for (std::uint64_t unit = kSecondNs / 10; !text.empty() && scan::is_digit(text[0]);
         unit /= 10) {
      ns += unit * static_cast<std::uint64_t>(text[0] - '0');
      text.remove_prefix(1);
    }
    line.time_ns = ns;
  } else if (scan::take(text, "us")) {
    if (whole >= UINT64_MAX / 1000) return false;
    line.time_ns = whole * 1000;
    if (!text.empty() && text.front() != ':') text.remove_prefix(1);  // It marks a long delay.
  }
  return scan::take(text, ":");
}

// What follows the dash after the task's name.
bool parse_after_ftrace_comm(std::string_view text, FtraceLine& line) {
  if (text.empty() || !scan::is_digit(text.front()) || !scan::take_number(text, line.tid) ||
      text.empty() || !scan::is_blank(text.front())) {
    return false;
  }
  if (scan::take_token(text, "(")) {
    if (!take_ftrace_id(text, line.pid)) {
      while (scan::take(text, "-")) {
      }
    }
    if (!scan::take(text, ")")) return false;
  }
  const bool bracketed = scan::take_token(text, "[");
  if (!take_ftrace_id(text, line.cpu) || (bracketed && !scan::take(text, "]"))) return false;
  if (bracketed) text = scan::skip_blanks(text);
  if (text.empty() || (!bracketed && scan::is_blank(text.front()))) return false;
  if (!scan::is_digit(text.front())) skip_ftrace_flags(text);
  if (!take_ftrace_time(text, line)) return false;
  // trace-cmd report --ts-diff
  if (scan::take_token(text, "(+")) text.remove_prefix(std::min(text.find(')') + 1, text.size()));
  line.body = scan::skip_blanks(text);
  return true;
}

}  // namespace

std::optional<FtraceLine> parse_ftrace_line(std::string_view text) {
  text = scan::skip_blanks(text);
  for (std::size_t dash = text.find('-'); dash < kMostBytesBeforeTid;
       dash = text.find('-', dash + 1)) {
    FtraceLine line;
    if (!parse_after_ftrace_comm(text.substr(dash + 1), line)) continue;
    line.comm = text.substr(0, dash);
    // A name can hold a colon too, but then it fits in its columns.
    const std::size_t colon = line.comm.find(": ");
    if (dash > kFtraceCommColumns && colon != std::string_view::npos) {
      line.instance = line.comm.substr(0, colon);
      line.comm = scan::skip_blanks(line.comm.substr(colon + 1));
    }
    if (line.comm == "<...>" || line.tid == 0) line.comm = {};
    if (line.tid == 0) line.pid = 0;
    return line;
  }
  return std::nullopt;
}

bool is_surely_ftrace_line(std::string_view text) {
  const std::optional<FtraceLine> line = parse_ftrace_line(text);
  if (!line || text.starts_with("# ")) return false;
  const std::string_view word = line->body.substr(0, line->body.find_first_of(" \t"));
  const std::size_t colon = word.find(':');
  if (colon != std::string_view::npos && colon + 1 < word.size()) return false;  // SYSTEM:EVENT:
  if (line->body.find(" <-") != std::string_view::npos || word == "print:") return true;
  // perf's own events have dashes where tracepoints have underscores, or a slash or a dot.
  return word.find('_') != std::string_view::npos &&
         word.find_first_of("/.") == std::string_view::npos && !word.starts_with("PERF_RECORD_");
}

// "CPU:0 [307 EVENTS DROPPED]", "CPU:0 [LOST 75 EVENTS]", "##### CPU 1 buffer started ####"
std::optional<FtraceLoss> parse_ftrace_loss(std::string_view text) {
  FtraceLoss loss;
  if (scan::take_token(text, "#####")) {
    loss.starts_buffer = scan::take_token(text, "CPU") && take_ftrace_id(text, loss.cpu) &&
                         scan::take_token(text, "buffer started");
    return loss.starts_buffer ? std::optional(loss) : std::nullopt;
  }
  if (const std::size_t colon = text.find(": "); colon != std::string_view::npos) {
    loss.instance = text.substr(0, colon);
    text.remove_prefix(colon + 1);
  }
  if (!scan::take_token(text, "CPU:") || !take_ftrace_id(text, loss.cpu) ||
      !scan::take_token(text, "[")) {
    return std::nullopt;
  }
  scan::take(text, "LOST");
  text = scan::skip_blanks(text);
  if (std::uint64_t events = 0; scan::take_number(text, events)) loss.events = events;
  if (!scan::take_token(text, "EVENTS")) return std::nullopt;
  scan::take_token(text, "DROPPED");
  return text == "]" ? std::optional(loss) : std::nullopt;
}

// "# entries-in-buffer/entries-written: 382/1381   #P:2", "# latency: 0 us, #382/1381, CPU#0 ..."
std::optional<FtraceEntries> parse_ftrace_entries(std::string_view text) {
  if (!scan::take_token(text, "#")) return std::nullopt;
  if (scan::take_token(text, "latency:")) {
    text.remove_prefix(std::min(text.find('#') + 1, text.size()));
  } else if (!scan::take_token(text, "entries-in-buffer/entries-written:")) {
    return std::nullopt;
  }
  text = scan::skip_blanks(text);
  std::uint64_t held = 0;
  std::uint64_t written = 0;
  if (!scan::take_number(text, held) || !scan::take(text, "/") || !scan::take_number(text, written))
    return std::nullopt;
  return FtraceEntries{held, written - std::min(held, written)};
}

// "cpus=2", "version = 6", "CPU 3 is empty"
bool is_report_heading(std::string_view text) {
  std::int32_t number = 0;
  if (scan::take_token(text, "CPU")) return take_ftrace_id(text, number) && text == " is empty";
  return (scan::take(text, "cpus=") || scan::take(text, "version =")) &&
         take_ftrace_id(text, number) && text.empty();
}

}  // namespace forge_stat::trace
