// Reads trace-cmd's trace.dat.

#include <algorithm>
#include <deque>
#include <set>

#include "base/cpu_set.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "result/codes.hpp"
#include "trace/format.hpp"
#include "trace/import/ftrace/ftrace_instances.hpp"
#include "trace/import/temporary_copy.hpp"
#include "trace/import/trace_dat/cpu_events.hpp"
#include "trace/scan.hpp"

namespace forge_stat::trace {
namespace {

constexpr Code<std::uint64_t> kTraceDatCutShort{
    "trace_dat_cut_short", Severity::warning,
    "the recording was cut short: it ends after {} bytes, before the last events of some CPUs"};
constexpr Code<std::uint64_t> kTraceDatDamaged{
    "trace_dat_damaged", Severity::warning,
    "damaged pages or compressed runs of pages, whose events are missing: {}"};
constexpr Code<Names> kTraceDatClocksUnusable{
    "trace_dat_clocks_unusable", Severity::warning,
    "the times were not used, as they are not nanoseconds on one clock: the recording has {}. "
    "Record with trace-cmd -C mono"};

constexpr std::size_t kDatBytesOfAllCpus = std::size_t{24} << 20;
constexpr std::size_t kMaxDatEvents = 16384;
constexpr std::size_t kMaxDatNameLength = 512;

// Calls use(ID, REST) for each line of "ID REST".
template <typename Use>
void for_each_task_line(std::string_view text, const Use& use) {
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    std::int32_t tid = 0;
    if (scan::take_number(line, tid) && tid > 0 && scan::take(line, " ")) use(tid, line);
  }
}

class TraceDatReader {
 public:
  TraceDatReader(int fd, Sink& sink, const Progress& progress)
      : file_(fd),
        description_(read_dat_description(file_)),
        reading_{file_, description_, progress},
        feed_(sink) {}

  TraceFacts read() {
    choose_clock();
    for (std::size_t i = 0; i < description_.buffers.size(); ++i) {
      const DatDescription::Buffer& buffer = description_.buffers[i];
      for (const DatDescription::Cpu& cpu : buffer.cpus) {
        streams_.push_back({{reading_, buffer, cpu}, i});
        if (feed_.needs_order() && lacks_oldest(buffer, cpu)) begin_gap(streams_.back());
      }
    }
    describe_tasks();
    has_instances_ = !streams_.empty() && streams_.front().instance != streams_.back().instance;
    // Which instance owns an event must not depend on the report that is asked for.
    feed_.needs_order() || has_instances_ ? read_in_order() : read_cpu_by_cpu();
    report();
    return std::move(facts_);
  }

 private:
  struct Stream {
    DatCpuEvents events;
    std::size_t instance;
    std::uint64_t last_time = 0;
    bool in_gap = false;
  };

  void choose_clock() {
    std::set<std::string> clocks;
    for (const DatDescription::Buffer& buffer : description_.buffers) {
      if (!buffer.cpus.empty() && !buffer.clock.empty()) clocks.insert(buffer.clock);
    }
    const auto counts_ticks = [&](const std::string& clock) {
      if (clock == "x86-tsc") return description_.tick_multiplier == 0;
      return clock == "counter" || clock == "uptime" || clock == "ppc-tb";
    };
    facts_.hides_times = clocks.size() > 1 || std::ranges::any_of(clocks, counts_ticks);
    if (!facts_.hides_times) return;
    facts_.diagnostics.push_back(kTraceDatClocksUnusable(Names(clocks.begin(), clocks.end())));
  }

  void describe_tasks() {
    facts_.hides_pids = true;
    for_each_task_line(description_.processes, [&](std::int32_t tid, std::string_view rest) {
      std::int32_t pid = 0;
      if (!scan::take_number(rest, pid) || pid <= 0) return;
      feed_.set_process(tid, pid);
      facts_.hides_pids = false;
    });
    for_each_task_line(description_.names, [&](std::int32_t tid, std::string_view name) {
      if (name != "<...>") feed_.set_last_name(tid, name.substr(0, kMaxDatNameLength));
    });
  }

  // Only a count of all its events tells, and the answer is needed before the first.
  bool lacks_oldest(const DatDescription::Buffer& buffer, const DatDescription::Cpu& cpu) {
    if (cpu.read == 0) return false;
    const Progress unreported;
    DatReading counting{file_, description_, unreported, kDatBytesOfAllCpus};
    DatCpuEvents events(counting, buffer, cpu);
    while (events.next()) {
    }
    return events.lacks_oldest();
  }

  void read_cpu_by_cpu() {
    reading_.bytes_per_cpu = kDatBytesOfAllCpus;
    for (Stream& stream : streams_) {
      while (stream.events.next()) deliver(stream);
    }
  }

  void read_in_order() {
    reading_.bytes_per_cpu = kDatBytesOfAllCpus / std::max<std::size_t>(streams_.size(), 1);
    struct Head {
      std::uint64_t time;
      std::size_t stream;
    };
    const auto later = [](const Head& a, const Head& b) {
      return a.time > b.time || (a.time == b.time && a.stream > b.stream);
    };
    std::vector<Head> heads;
    for (std::size_t i = 0; i < streams_.size(); ++i) {
      if (advance(streams_[i])) heads.push_back({streams_[i].events.time(), i});
    }
    std::ranges::make_heap(heads, later);
    while (!heads.empty()) {
      std::ranges::pop_heap(heads, later);
      Head& head = heads.back();
      Stream& stream = streams_[head.stream];
      bool more = true;
      do {
        if (std::exchange(stream.in_gap, false)) feed_.end_gap(stream.events.cpu());
        deliver(stream);
        more = advance(stream);
        head.time = stream.events.time();
      } while (more && !later(head, heads.front()));
      if (more) {
        std::ranges::push_heap(heads, later);
      } else {
        heads.pop_back();
      }
    }
  }

  bool advance(Stream& stream) {
    const bool more = stream.events.next();
    if (stream.events.take_gap()) begin_gap(stream);
    return more;
  }

  void begin_gap(Stream& stream) {
    if (!std::exchange(stream.in_gap, true)) feed_.begin_gap(stream.events.cpu());
  }

  [[gnu::always_inline]] void deliver(Stream& stream) {
    const std::string_view payload = stream.events.payload();
    const auto id = load_bytes<std::uint16_t>(payload.data());
    const EventType* event = id < by_id_.size() ? by_id_[id] : nullptr;
    if (event == nullptr) [[unlikely]] {
      event = declare(id);
      if (event == nullptr) return;
    }
    if (has_instances_ && instances_.is_copy(*event, stream.events.cpu(), stream.instance)) return;
    const std::uint64_t time = stream.events.time();
    if (time < std::exchange(stream.last_time, time)) feed_.add_out_of_order();
    sample_.event = event;
    sample_.payload = payload;
    sample_.cpu = stream.events.cpu();
    sample_.tid = std::max(load_bytes<std::int32_t>(payload.data() + 4), -1);
    sample_.pid = sample_.tid == 0 ? 0 : -1;
    sample_.comm = {};
    sample_.time_ns = facts_.hides_times ? 0 : std::max<std::uint64_t>(nanoseconds(time), 1);
    feed_.take(sample_);
  }

  [[nodiscard]] std::uint64_t nanoseconds(std::uint64_t time) const {
    const std::uint64_t multiplier = description_.tick_multiplier;
    if (multiplier == 0) return time;
    const std::uint32_t shift = description_.tick_shift;
    return ((time >> 32) * multiplier << (32 - shift)) +
           ((time & UINT32_MAX) * multiplier >> shift);
  }

  // A file has the format of every event that the kernel knows, so each waits for its first sample.
  [[gnu::noinline]] const EventType* declare(std::uint16_t id) {
    const auto known = description_.formats.find(id);
    if (known == description_.formats.end()) {
      ++strays_;
      return nullptr;
    }
    if (events_.size() == kMaxDatEvents) {
      throw Error(fmt::format("more than {} different events", kMaxDatEvents));
    }
    const DatDescription::Format& format = known->second;
    EventType& event = events_.emplace_back();
    event.name = fmt::format("{}:{}", format.system,
                             format_heading(format.text)->name.substr(0, kMaxDatNameLength));
    event.tracepoint = true;
    try {
      parse_format(format.text, event);
    } catch (const Error& error) {
      facts_.diagnostics.push_back(kFieldsUnreadable({event.name}, error.what()));
    }
    feed_.declare(event);
    by_id_.resize(std::max(by_id_.size(), std::size_t{id} + 1));
    return by_id_[id] = &event;
  }

  void report() {
    facts_.machine.kernel = description_.kernel;
    facts_.architecture = description_.architecture;
    if (description_.cpu_count <= std::uint32_t{CpuSet::kMaxCpu} + 1) {
      facts_.machine.cpus = description_.cpu_count;
    }
    facts_.truncated = reading_.cut_short || description_.lacks_buffers;
    if (facts_.truncated) facts_.diagnostics.push_back(kTraceDatCutShort(file_.size()));
    if (reading_.damaged_parts > 0) {
      facts_.hides_loss = true;
      facts_.diagnostics.push_back(kTraceDatDamaged(reading_.damaged_parts));
    }
    if (strays_ > 0) facts_.diagnostics.push_back(kStraySamples(strays_));
    for (const Stream& stream : streams_) stream.events.report_loss(feed_);
    instances_.report(facts_.diagnostics);
    feed_.report(facts_);
  }

  DatFile file_;
  DatDescription description_;
  DatReading reading_;
  FtraceFeed feed_;
  std::deque<EventType> events_;
  std::vector<const EventType*> by_id_;
  FtraceInstances instances_;
  bool has_instances_ = false;
  std::vector<Stream> streams_;
  Record sample_;
  TraceFacts facts_;
  std::uint64_t strays_ = 0;
};

TraceFacts read_trace_dat(const ImportInput& input, Sink& sink) {
  if (input.file >= 0) return TraceDatReader(input.file, sink, input.progress).read();
  // Each CPU's events lie in a part of their own, so the file cannot be read as a stream.
  return TraceDatReader(copy_to_temporary_file(input.stream).get(), sink, {}).read();
}

}  // namespace

const Importer kTraceDatImporter{
    [](const ImportInput& input) { return input.stream.start().starts_with(kTraceDatMagic); },
    read_trace_dat};

}  // namespace forge_stat::trace
