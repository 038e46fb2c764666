// Reads the text that `perf script` prints.

#include <algorithm>
#include <memory>
#include <unordered_map>

#include "base/cpu_set.hpp"
#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "result/codes.hpp"
#include "trace/byte_cursor.hpp"
#include "trace/import/ftrace_text/ftrace_line.hpp"
#include "trace/import/importer.hpp"
#include "trace/import/line_reader.hpp"
#include "trace/import/perf_script/line_parser.hpp"
#include "trace/import/perf_script/other_lines.hpp"
#include "trace/import/perf_script/payload_parser.hpp"
#include "trace/import/perf_script/script_clock.hpp"
#include "trace/scan.hpp"

namespace forge_stat::trace {
namespace {

constexpr Code<std::uint64_t> kTextShowsLoss{"text_shows_loss", Severity::warning,
                                             "{} records were lost while recording"};
constexpr Code<> kTextWarnsOfLoss{
    "text_warns_of_loss", Severity::warning,
    "perf warned of lost records: perf script --show-lost-events counts them"};
constexpr Code<Names> kTextLacksFields{
    "text_lacks_fields", Severity::note,
    "the text names no fields of {}: perf.data has them, and perf script -F +trace prints most"};

constexpr std::size_t kMaxScriptEvents = 8192;
constexpr std::size_t kMaxScriptEventNameBytes = 512;

std::string script_excerpt(std::string_view text) {
  constexpr std::size_t kShown = 80;
  text = trim(text);
  return quote(start_of_text(text, kShown)) + (text.size() > kShown ? "..." : "");
}

struct ScriptEvent {
  explicit ScriptEvent(const ScriptLine& first)
      : type{.name = std::string(first.event), .tracepoint = is_tracepoint_name(first.event)},
        parser(type, first.payload),
        timed(first.time_ns.has_value()) {
    type.fields = parser.fields();
  }

  EventType type;
  PayloadParser parser;
  bool timed;
  bool fields_wanted = false;
};

class ScriptReader {
 public:
  ScriptReader(PeekSource& source, const UnpackState& unpacking, Sink& sink)
      : lines_(source), unpacking_(unpacking), sink_(sink) {}

  TraceFacts read() {
    while (const auto text = lines_.next()) {
      if (text->empty()) continue;
      if (events_.empty() && context_ != Context::command_line && is_surely_ftrace_line(*text)) {
        throw lines_.error("this is ftrace text, but the lines before it are not: remove them");
      }
      const std::optional<ScriptLine> line = parse(*text);
      if (!line) {
        take_other_line(*text);
      } else if (lines_.unterminated() && !is_complete(*line)) {
        drop_last_line();
      } else {
        take_record(*line);
      }
    }
    if (!recognised_ && !facts_.truncated) {
      throw Error(unpacking_.cut_short ? "it was cut short before its first record"
                                       : "it holds no records");
    }
    report_loss();
    clock_.report(facts_);
    if (!wanted_without_fields_.empty()) {
      facts_.diagnostics.push_back(kTextLacksFields(wanted_without_fields_));
    }
    facts_.hides_pids = has_tids_ && !has_pids_;
    return std::move(facts_);
  }

 private:
  // The kind of the previous line, if it is one that the next line may continue.
  enum class Context : std::uint8_t { none, sample, sideband, command_line };

  // A task's name may start with #, so the blank matters.
  static bool is_comment(std::string_view text) {
    return text.starts_with("# ") || text.starts_with("#\t");
  }

  [[nodiscard]] std::optional<ScriptLine> parse(std::string_view text) const {
    if (is_comment(text)) return std::nullopt;
    if (context_ == Context::sample && is_frame_or_source_line(text)) return std::nullopt;
    std::optional<ScriptLine> line = parse_script_line(text);
    if (line || context_ == Context::command_line || scan::skip_blanks(text).starts_with("# ")) {
      return line;
    }
    return parse_untimed_line(text);
  }

  void take_record(const ScriptLine& line) {
    if (line.cpu > CpuSet::kMaxCpu) {
      throw lines_.error(fmt::format("CPU {} is past the limit, {}", line.cpu, CpuSet::kMaxCpu));
    }
    recognised_ = true;
    Record record{.cpu = line.cpu, .pid = line.pid, .tid = line.tid};
    if (line.event.empty()) {
      take_sideband(line, record);
    } else if (line.event != "metric" || line.period) {  // -F +metric repeats a sample's columns.
      take_sample(line, record);
    }
  }

  void take_sample(const ScriptLine& line, Record& record) {
    context_ = Context::sample;
    const auto known = events_.find(line.event);
    ScriptEvent& event = known != events_.end() ? *known->second : declare(line);
    if (event.timed && !line.time_ns) {
      throw lines_.error(quote(line.event) + " lacks the time that it had before");
    }
    record.event = &event.type;
    record.comm = line.comm;
    record.period = line.period;
    has_pids_ = has_pids_ || line.pid >= 0;
    has_tids_ = has_tids_ || line.tid >= 0;
    record.time_ns = clock_.time_of_sample(line.time_ns, lines_.number());
    if (event.fields_wanted) {
      if (!event.parser.parse(line.payload)) {
        throw lines_.error(fmt::format("{} lacks the fields that it had before: {}",
                                       quote(line.event), script_excerpt(line.payload)));
      }
      record.parsed = event.parser.values();
    }
    sink_.take(record);
  }

  void take_sideband(const ScriptLine& line, Record& record) {
    context_ = Context::sideband;
    record.time_ns = clock_.time_of_sideband(line.time_ns);
    std::uint64_t lost = 0;
    const SidebandStatus outcome = parse_sideband_line(line.payload, record, lost);
    if (outcome == SidebandStatus::malformed) {
      throw lines_.error("a malformed PERF_RECORD_ line: " + script_excerpt(line.payload));
    }
    facts_.lost += std::min(lost, UINT64_MAX - facts_.lost);
    if (outcome == SidebandStatus::parsed) sink_.take(record);
  }

  [[nodiscard]] std::unique_ptr<ScriptEvent> make_event(const ScriptLine& line) const {
    try {
      return std::make_unique<ScriptEvent>(line);
    } catch (const Error& error) {
      throw lines_.error(error.what());
    }
  }

  ScriptEvent& declare(const ScriptLine& line) {
    if (events_.size() == kMaxScriptEvents) {
      throw lines_.error(fmt::format("more than {} different events", kMaxScriptEvents));
    }
    if (line.event.size() > kMaxScriptEventNameBytes) {
      throw lines_.error(
          fmt::format("an event's name is longer than {} bytes", kMaxScriptEventNameBytes));
    }
    std::unique_ptr<ScriptEvent> owned = make_event(line);
    ScriptEvent& event = *owned;
    event.type.index = events_.size();
    events_.emplace(event.type.name, std::move(owned));
    has_payloads_ = has_payloads_ || !line.payload.empty();
    event.fields_wanted = sink_.declare(event.type);
    if (event.parser.lacks_fields()) {
      facts_.without_fields.push_back(event.type.name);
      if (event.fields_wanted) wanted_without_fields_.push_back(event.type.name);
    }
    return event;
  }

  // Whether a last line without a newline is otherwise complete, as after some editors.
  bool is_complete(const ScriptLine& line) {
    if (unpacking_.cut_short) return false;
    if (line.event.empty()) {
      Record record;
      std::uint64_t lost = 0;
      return parse_sideband_line(line.payload, record, lost) == SidebandStatus::parsed ||
             line.payload.find(':') != std::string_view::npos;
    }
    if (const auto known = events_.find(line.event); known != events_.end()) {
      return known->second->parser.is_complete(line.payload);
    }
    if (!line.payload.empty()) return make_event(line)->parser.is_complete(line.payload);
    // A bare "sched:" is more likely a name that was cut than an event called sched.
    return line.period || (!has_payloads_ && is_tracepoint_name(line.event));
  }

  void drop_last_line() {
    facts_.truncated = true;
    facts_.diagnostics.push_back(kTextCutShort(lines_.number()));
  }

  void take_other_line(std::string_view line) {
    const std::string_view text = scan::skip_blanks(line);
    if (text.starts_with('#')) {
      take_comment(text);
    } else if (continues_last_line(line) || text.starts_with("PERF_RECORD_")) {
      return;
    } else if (is_perf_message(text)) {
      perf_warned_of_loss_ = perf_warned_of_loss_ || warns_of_loss(text);
    } else if (is_heading_of_counts(text)) {
      throw lines_.error(kHoldsOnlyCounts);
    } else if (recognised_ && lines_.unterminated()) {
      drop_last_line();
    } else if (recognised_) {
      throw lines_.error("not a line of perf script text: " + script_excerpt(text));
    } else {
      throw lines_.error(fmt::format(
          "this is not perf.data, a collect tarball, or perf script text with event names, nor a "
          "recording of ftrace: {}",
          text.find('\0') == std::string_view::npos ? script_excerpt(text) : "it is binary"));
    }
  }

  [[nodiscard]] bool continues_last_line(std::string_view line) const {
    if (context_ == Context::sample) return continues_sample(line);
    // PERF_RECORD_NAMESPACES lists "N/NAME: DEVICE/INODE" on lines of their own.
    if (context_ == Context::sideband) return line.find("/0x") != std::string_view::npos;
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
    if (key == "event" && value.find("write_backward = 1") != std::string_view::npos) {
      overwritten_ = true;
    }
    if (key == "os release") facts_.machine.kernel = value;
    if (key == "arch") facts_.architecture = value;
    if (key == "cpudesc") facts_.machine.cpu = value;
    if (key == "nrcpus online") {
      const std::uint64_t cpus = parse_unsigned(value).value_or(0);
      facts_.machine.cpus = cpus <= std::uint64_t{CpuSet::kMaxCpu} + 1 ? cpus : 0;
    }
  }

  void report_loss() {
    facts_.hides_loss = facts_.lost == 0 || overwritten_;
    if (overwritten_) facts_.diagnostics.push_back(kRingsOverwritten());
    facts_.events.assign(events_.size(), {.lost = std::nullopt});
    if (facts_.lost == 0 && !perf_warned_of_loss_) return;
    facts_.diagnostics.push_back(facts_.lost > 0 ? kTextShowsLoss(facts_.lost)
                                                 : kTextWarnsOfLoss());
  }

  LineReader lines_;
  const UnpackState& unpacking_;
  Sink& sink_;
  TraceFacts facts_;
  std::unordered_map<std::string_view, std::unique_ptr<ScriptEvent>> events_;
  Context context_ = Context::none;
  bool recognised_ = false;  // Something has shown that perf wrote this.
  bool has_payloads_ = false;
  bool has_pids_ = false;
  bool has_tids_ = false;
  bool perf_warned_of_loss_ = false;
  bool overwritten_ = false;
  Names wanted_without_fields_;
  ScriptClock clock_;
};

}  // namespace

// Text has no magic number, so this takes any stream, and its first line decides.
const Importer kPerfScriptImporter{
    [](const ImportInput& input) { return !input.stream.start().empty(); },
    [](const ImportInput& input, Sink& sink) {
      return ScriptReader(input.stream, input.unpacking, sink).read();
    }};

}  // namespace forge_stat::trace
