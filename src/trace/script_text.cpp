#include "trace/script_text.hpp"

#include <algorithm>
#include <memory>
#include <unordered_map>

#include "base/cpu_set.hpp"
#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "trace/byte_cursor.hpp"
#include "trace/line_reader.hpp"
#include "trace/script_fields.hpp"
#include "trace/script_line.hpp"
#include "trace/script_scan.hpp"

namespace forge_stat::impl {
namespace {

constexpr Code<std::uint64_t> kTextCutShort{
    "text_cut_short", Severity::warning,
    "the text was cut short: line {} is incomplete, and was left out"};
constexpr Code<std::uint64_t> kTextShowsLoss{"text_shows_loss", Severity::warning,
                                             "{} records were lost while recording"};
constexpr Code<> kTextWarnsOfLoss{
    "text_warns_of_loss", Severity::warning,
    "perf warned of lost records: perf script --show-lost-events counts them"};
constexpr Code<std::uint64_t, std::uint64_t> kTextOutOfOrder{
    "text_out_of_order", Severity::warning,
    "samples out of time order: {}, the first on line {}. Times that involve them are wrong: give "
    "one recording, as perf script printed it"};

std::string script_excerpt(std::string_view text) {
  constexpr std::size_t kShown = 80;
  text = trim(text);
  return quote(start_of_text(text, kShown)) + (text.size() > kShown ? "..." : "");
}

struct ScriptEvent {
  explicit ScriptEvent(const ScriptLine& first)
      : type{.name = std::string(first.event), .tracepoint = is_tracepoint_name(first.event)},
        parser(type, first.payload) {
    type.fields = parser.fields();
  }

  EventType type;
  PayloadParser parser;
  bool fields_wanted = false;
};

class ScriptReader {
 public:
  ScriptReader(PeekSource& source, const Wrapping& wrapping, Sink& sink)
      : lines_(source), wrapping_(wrapping), sink_(sink) {}

  TraceFacts read() {
    while (const auto text = lines_.next()) {
      if (text->empty()) continue;
      const std::optional<ScriptLine> line = parse_script_line(*text);
      if (!line || is_comment(*text)) {
        take_other(*text);
      } else if (lines_.unterminated() && !is_whole(*line)) {
        drop_last_line();
      } else {
        take_record(*line);
      }
    }
    if (!recognised_ && !facts_.truncated) {
      throw Error(wrapping_.cut_short ? "it was cut short before its first record"
                                      : "it holds no records");
    }
    account_for_loss();
    account_for_disorder();
    facts_.hides_pids = !has_pids_;
    return std::move(facts_);
  }

 private:
  // What the last line was, where that lets the next continue it.
  enum class Context : std::uint8_t { none, sample, side_record, command_line };

  // A record's comm may start with # too.
  static bool is_comment(std::string_view text) {
    return text.starts_with("# ") || text.starts_with("#\t");
  }

  void take_record(const ScriptLine& line) {
    if (line.cpu > CpuSet::kMaxCpu) {
      throw lines_.error(fmt::format("CPU {} is past the limit, {}", line.cpu, CpuSet::kMaxCpu));
    }
    recognised_ = true;
    Record record{.cpu = line.cpu, .pid = line.pid, .tid = line.tid, .time_ns = line.time_ns};
    if (line.event.empty()) {
      take_side_record(line, record);
    } else {
      take_sample(line, record);
    }
  }

  void take_sample(const ScriptLine& line, Record& record) {
    context_ = Context::sample;
    const auto known = events_.find(line.event);
    ScriptEvent& event = known != events_.end() ? *known->second : declare(line);
    record.event = &event.type;
    record.comm = line.comm;
    has_pids_ = has_pids_ || line.pid >= 0;
    if (line.time_ns < latest_ns_ && late_++ == 0) first_late_line_ = lines_.number();
    latest_ns_ = std::max(latest_ns_, line.time_ns);
    if (event.fields_wanted) {
      if (!event.parser.parse(line.payload)) {
        throw lines_.error(fmt::format("{} lacks the fields that it had before: {}",
                                       quote(line.event), script_excerpt(line.payload)));
      }
      record.parsed = event.parser.values();
    }
    sink_.take(record);
  }

  void take_side_record(const ScriptLine& line, Record& record) {
    context_ = Context::side_record;
    std::uint64_t lost = 0;
    const SideRecord outcome = parse_side_record(line.payload, record, lost);
    if (outcome == SideRecord::malformed) {
      throw lines_.error("a malformed PERF_RECORD_ line: " + script_excerpt(line.payload));
    }
    facts_.lost += std::min(lost, UINT64_MAX - facts_.lost);
    if (outcome == SideRecord::understood) sink_.take(record);
  }

  [[nodiscard]] std::unique_ptr<ScriptEvent> learn(const ScriptLine& line) const {
    try {
      return std::make_unique<ScriptEvent>(line);
    } catch (const Error& error) {
      throw lines_.error(error.what());
    }
  }

  ScriptEvent& declare(const ScriptLine& line) {
    if (events_.size() == kMostScriptEvents) {
      throw lines_.error(fmt::format("more than {} different events", kMostScriptEvents));
    }
    if (line.event.size() > kLongestScriptEventName) {
      throw lines_.error(
          fmt::format("an event's name is longer than {} bytes", kLongestScriptEventName));
    }
    std::unique_ptr<ScriptEvent> owned = learn(line);
    ScriptEvent& event = *owned;
    event.type.index = events_.size();
    events_.emplace(event.type.name, std::move(owned));
    has_payloads_ = has_payloads_ || !line.payload.empty();
    event.fields_wanted = sink_.declare(event.type);
    return event;
  }

  // Whether a last line with no newline merely lost that to an editor.
  bool is_whole(const ScriptLine& line) {
    if (wrapping_.cut_short) return false;
    if (line.event.empty()) {
      Record record;
      std::uint64_t lost = 0;
      return parse_side_record(line.payload, record, lost) == SideRecord::understood ||
             line.payload.find(':') != std::string_view::npos;
    }
    if (const auto known = events_.find(line.event); known != events_.end()) {
      return known->second->parser.is_whole(line.payload);
    }
    if (!line.payload.empty()) return learn(line)->parser.is_whole(line.payload);
    // "sched:" is the start of a name, rather than an event called sched.
    return line.has_period || (!has_payloads_ && is_tracepoint_name(line.event));
  }

  void drop_last_line() {
    facts_.truncated = true;
    facts_.diagnostics.push_back(kTextCutShort(lines_.number()));
  }

  void take_other(std::string_view line) {
    const std::string_view text = scan::skip_blanks(line);
    if (text.starts_with('#')) {
      take_comment(text);
    } else if (continues_last_line(line) || text.starts_with("PERF_RECORD_")) {
      return;
    } else if (is_perf_message(text)) {
      loss_reported_ = loss_reported_ || text.find(" and lost ") != std::string_view::npos;
    } else if (recognised_ && lines_.unterminated()) {
      drop_last_line();
    } else if (recognised_) {
      throw lines_.error("not a line of perf script text: " + script_excerpt(text));
    } else {
      throw lines_.error(fmt::format(
          "this is not perf.data, a collect tarball, or perf script text with times and event "
          "names: {}",
          text.find('\0') == std::string_view::npos ? script_excerpt(text) : "it is binary"));
    }
  }

  [[nodiscard]] bool continues_last_line(std::string_view line) const {
    if (context_ == Context::sample) return is_call_chain_line(line);
    // PERF_RECORD_NAMESPACES lists "N/NAME: DEVICE/INODE" on lines of their own.
    if (context_ == Context::side_record) return line.find("/0x") != std::string_view::npos;
    return context_ == Context::command_line;
  }

  // `perf script --header` writes "# KEY : VALUE".
  void take_comment(std::string_view text) {
    if (context_ == Context::command_line) context_ = Context::none;
    const std::size_t colon = text.find(':');
    if (colon == std::string_view::npos) return;
    const std::string_view key = trim(text.substr(1, colon - 1));
    const std::string_view value = trim(text.substr(colon + 1));
    if (key == "captured on") recognised_ = true;
    if (key == "cmdline" && events_.empty()) context_ = Context::command_line;
    if (key == "os release") facts_.machine.kernel = value;
    if (key == "cpudesc") facts_.machine.cpu = value;
    if (key == "nrcpus online") {
      const std::uint64_t cpus = parse_unsigned(value).value_or(0);
      facts_.machine.cpus = cpus <= std::uint64_t{CpuSet::kMaxCpu} + 1 ? cpus : 0;
    }
  }

  void account_for_loss() {
    facts_.hides_loss = facts_.lost == 0;
    facts_.events.assign(events_.size(), {.lost = std::nullopt});
    if (facts_.lost == 0 && !loss_reported_) return;
    facts_.diagnostics.push_back(facts_.lost > 0 ? kTextShowsLoss(facts_.lost)
                                                 : kTextWarnsOfLoss());
  }

  void account_for_disorder() {
    if (late_ == 0 || !sink_.needs_order()) return;
    facts_.diagnostics.push_back(kTextOutOfOrder(late_, first_late_line_));
  }

  LineReader lines_;
  const Wrapping& wrapping_;
  Sink& sink_;
  TraceFacts facts_;
  std::unordered_map<std::string_view, std::unique_ptr<ScriptEvent>> events_;
  Context context_ = Context::none;
  bool recognised_ = false;  // Something has shown that perf wrote this.
  bool has_payloads_ = false;
  bool has_pids_ = false;
  bool loss_reported_ = false;
  std::uint64_t latest_ns_ = 0;
  std::uint64_t late_ = 0;
  std::uint64_t first_late_line_ = 0;
};

}  // namespace

TraceFacts read_script_text(PeekSource& source, const Wrapping& wrapping, Sink& sink) {
  return ScriptReader(source, wrapping, sink).read();
}

}  // namespace forge_stat::impl
