// Reads ftrace's text: the kernel's `trace` and `trace_pipe`, and what `trace-cmd report` prints.

#include <algorithm>
#include <memory>
#include <unordered_map>

#include "base/cpu_set.hpp"
#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "result/codes.hpp"
#include "trace/byte_cursor.hpp"
#include "trace/import/ftrace/ftrace_feed.hpp"
#include "trace/import/ftrace/ftrace_instances.hpp"
#include "trace/import/ftrace_text/ftrace_event.hpp"
#include "trace/import/ftrace_text/ftrace_line.hpp"
#include "trace/import/ftrace_text/text_gaps.hpp"
#include "trace/import/importer.hpp"
#include "trace/import/line_reader.hpp"
#include "trace/import/perf_data/section_source.hpp"
#include "trace/import/temporary_copy.hpp"
#include "trace/scan.hpp"

namespace forge_stat::trace {
namespace {

constexpr Code<std::uint64_t, std::uint64_t> kFtraceTextIncomplete{
    "ftrace_text_incomplete", Severity::warning,
    "the text holds {} of the {} events that its header counts: it was cut short or filtered"};

constexpr std::size_t kMaxFtraceTextEvents = 8192;
constexpr std::size_t kMaxFtraceTextInstances = 64;
constexpr std::size_t kMaxFtraceNameBytes = 512;

class FtraceTextReader {
 public:
  FtraceTextReader(PeekSource& source, const UnpackState& unpacking, Sink& sink,
                   std::vector<FtraceGapEdge> gaps = {})
      : lines_(source), unpacking_(unpacking), feed_(sink), gaps_(std::move(gaps)) {}

  TraceFacts read() {
    while (const auto text = lines_.next()) {
      if (text->empty()) continue;
      if (text->find('\0') != std::string_view::npos ||
          scan::skip_blanks(*text).starts_with("\x1b[")) {
        throw lines_.error("it has a NUL or a colour code, which ftrace does not print");
      }
      // A task's name may start with #, but is then padded.
      const auto line = text->starts_with('#') ? std::nullopt : parse_ftrace_line(*text);
      const auto body = line ? parse_ftrace_body(line->body) : std::nullopt;
      if (!body) {
        take_other_line(scan::skip_blanks(*text));
      } else if (lines_.unterminated() && !is_complete(*body)) {
        drop_last_line();
      } else {
        take_event(*line, *body);
      }
    }
    report();
    return std::move(facts_);
  }

 private:
  struct Known {
    explicit Known(const FtraceBody& first) : event(first) {}

    FtraceEvent event;
    bool fields_wanted = false;
  };

  const std::string& key_of(const FtraceBody& body) {
    return key_.assign(body.prefix).append(body.name);
  }

  std::size_t instance_of(const FtraceLine& line) {
    const auto known = std::ranges::find(instance_names_, line.instance);
    if (known != instance_names_.end()) return known - instance_names_.begin();
    if (instance_names_.size() == kMaxFtraceTextInstances) {
      throw lines_.error(fmt::format("more than {} instances", kMaxFtraceTextInstances));
    }
    instance_names_.emplace_back(line.instance);
    return instance_names_.size() - 1;
  }

  [[nodiscard]] std::unique_ptr<Known> make_event(const FtraceBody& body) const {
    try {
      return std::make_unique<Known>(body);
    } catch (const Error& error) {
      throw lines_.error(error.what());
    }
  }

  Known& event_of(const FtraceBody& body) {
    if (const auto known = events_.find(key_of(body)); known != events_.end()) {
      return *known->second;
    }
    if (events_.size() == kMaxFtraceTextEvents) {
      throw lines_.error(fmt::format("more than {} different events", kMaxFtraceTextEvents));
    }
    if (body.name.size() > kMaxFtraceNameBytes) {
      throw lines_.error(
          fmt::format("an event's name is longer than {} bytes", kMaxFtraceNameBytes));
    }
    Known& known = *events_.emplace(key_, make_event(body)).first->second;
    known.fields_wanted = feed_.declare(known.event.type());
    if (known.event.lacks_fields()) facts_.without_fields.push_back(known.event.type().name);
    return known;
  }

  void take_event(const FtraceLine& line, const FtraceBody& body) {
    check_cpu(line.cpu);
    for (; next_gap_ < gaps_.size() && gaps_[next_gap_].before_line <= lines_.number();
         ++next_gap_) {
      const FtraceGapEdge& edge = gaps_[next_gap_];
      edge.begins ? feed_.begin_gap(edge.cpu) : feed_.end_gap(edge.cpu);
    }
    ++event_lines_;
    in_message_ = body.name == "print" || body.name == "bprint" || body.name == "bputs";
    Known& known = event_of(body);
    if (instances_.is_copy(known.event.type(), line.cpu, instance_of(line))) return;
    Record sample{.cpu = line.cpu, .pid = line.pid, .tid = line.tid, .comm = line.comm};
    sample.event = &known.event.type();
    if (line.time_ns) {
      sample.time_ns = std::max<std::uint64_t>(*line.time_ns, 1);  // 0 would mean that it has none.
      if (sample.time_ns < std::exchange(last_ns_, sample.time_ns)) feed_.add_out_of_order();
    } else {
      facts_.hides_times = true;
    }
    if (known.fields_wanted) {
      const auto values = known.event.values(body.payload);
      if (!values) {
        throw lines_.error(fmt::format("{} lacks the fields that it had before: {}",
                                       quote(body.name), excerpt(body.payload)));
      }
      sample.parsed = *values;
    }
    has_pids_ = has_pids_ || line.pid > 0;
    feed_.take(sample);
  }

  void check_cpu(std::int32_t cpu) const {
    if (cpu <= CpuSet::kMaxCpu) return;
    throw lines_.error(fmt::format("CPU {} is past the limit, {}", cpu, CpuSet::kMaxCpu));
  }

  // Whether a last line without a newline is otherwise complete, as after some editors.
  bool is_complete(const FtraceBody& body) {
    if (unpacking_.cut_short) return false;
    const auto known = events_.find(key_of(body));
    if (known != events_.end()) return known->second->event.is_complete(body.payload);
    return !body.payload.empty() && make_event(body)->event.is_complete(body.payload);
  }

  void drop_last_line() {
    facts_.truncated = true;
    facts_.diagnostics.push_back(kTextCutShort(lines_.number()));
  }

  void take_other_line(std::string_view text) {
    if (const auto loss = parse_ftrace_loss(text)) {
      take_loss(*loss);
    } else if (text.starts_with('#')) {
      take_comment(text);
    } else if (is_report_heading(text)) {
      shows_loss_ = true;
      if (scan::take(text, "cpus=")) set_cpus(text);
    } else if (lines_.unterminated()) {
      drop_last_line();
    } else if (!text.starts_with("=> ") && !in_message_) {  // A stack's frame, or a message's line.
      throw lines_.error("not a line of ftrace text: " + excerpt(text));
    }
  }

  void take_loss(const FtraceLoss& loss) {
    check_cpu(loss.cpu);
    if (loss.events) {
      feed_.add_lost(*loss.events);
    } else if (!loss.starts_buffer || !counts_overwritten_) {
      feed_.add_uncounted_loss();
    }
    shows_loss_ = true;
  }

  void take_comment(std::string_view text) {
    if (const auto entries = parse_ftrace_entries(text)) {
      feed_.add_lost(entries->overwritten);
      counts_overwritten_ = entries->overwritten > 0;
      events_in_headers_ += std::min(entries->held, UINT64_MAX - events_in_headers_);
      shows_loss_ = true;
      const std::size_t cpus = text.find("#P:");
      if (cpus != std::string_view::npos) set_cpus(text.substr(cpus + 3));
    } else if (text.starts_with("# tracer: function_graph")) {
      throw lines_.error("the text of the function_graph tracer cannot be read: give a trace.dat");
    }
  }

  void set_cpus(std::string_view text) {
    std::uint32_t cpus = 0;
    if (scan::take_number(text, cpus) && cpus <= std::uint32_t{CpuSet::kMaxCpu} + 1) {
      facts_.machine.cpus = cpus;
    }
  }

  static std::string excerpt(std::string_view text) {
    constexpr std::size_t kShown = 80;
    return quote(start_of_text(text, kShown)) + (text.size() > kShown ? "..." : "");
  }

  void report() {
    if (events_.empty() && !facts_.truncated) throw Error("this ftrace text holds no events");
    facts_.hides_pids = !has_pids_;
    // Lines alone may be from trace_pipe, which lost nothing, or from a `trace` without its header.
    facts_.hides_loss = !shows_loss_;
    if (event_lines_ < events_in_headers_) {
      facts_.truncated = true;
      facts_.hides_loss = true;
      facts_.diagnostics.push_back(kFtraceTextIncomplete(event_lines_, events_in_headers_));
    }
    instances_.report(facts_.diagnostics);
    feed_.report(facts_);
  }

  LineReader lines_;
  const UnpackState& unpacking_;
  FtraceFeed feed_;
  std::vector<FtraceGapEdge> gaps_;
  std::size_t next_gap_ = 0;
  TraceFacts facts_;
  std::unordered_map<std::string, std::unique_ptr<Known>> events_;
  std::string key_;
  FtraceInstances instances_;
  Names instance_names_;
  std::uint64_t event_lines_ = 0;
  std::uint64_t events_in_headers_ = 0;
  std::uint64_t last_ns_ = 0;
  bool has_pids_ = false;
  bool in_message_ = false;
  bool shows_loss_ = false;
  bool counts_overwritten_ = false;
};

// The first line that is not a comment decides, unless a comment is ftrace's.
bool is_ftrace_text(const ImportInput& input) {
  MemorySource bytes(input.stream.start());
  PeekSource start(bytes);
  LineReader lines(start);
  while (const auto line = lines.next()) {
    const std::string_view text = scan::skip_blanks(*line);
    if (text.starts_with("# tracer:") || parse_ftrace_entries(text) || parse_ftrace_loss(text))
      return true;
    if (text.empty() || text.starts_with('#')) continue;
    return is_report_heading(text) || is_surely_ftrace_line(text);
  }
  return false;
}

TraceFacts read_ftrace_text(const ImportInput& input, Sink& sink) {
  if (!sink.needs_order()) return FtraceTextReader(input.stream, input.unpacking, sink).read();
  const Fd copy = input.file < 0 ? copy_to_temporary_file(input.stream) : Fd();
  const int file = copy ? copy.get() : input.file;
  const off_t size = ::lseek(file, 0, SEEK_END);
  if (size < 0) throw system_error("cannot read", errno);
  const PerfSection whole{0, static_cast<std::uint64_t>(size)};
  PerfSectionSource first_bytes(file, whole);
  PeekSource first_pass(first_bytes);
  PerfSectionSource bytes(file, whole, input.progress);
  PeekSource text(bytes);
  return FtraceTextReader(text, input.unpacking, sink, find_ftrace_gaps(first_pass)).read();
}

}  // namespace

const Importer kFtraceTextImporter{is_ftrace_text, read_ftrace_text};

}  // namespace forge_stat::trace
