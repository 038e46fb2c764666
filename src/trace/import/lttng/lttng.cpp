// Reads the kernel traces of LTTng, which are folders in the Common Trace Format (CTF).

#include <algorithm>

#include "base/cpu_set.hpp"
#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/module.hpp"
#include "trace/byte_cursor.hpp"
#include "trace/import/importer.hpp"
#include "trace/import/lttng/ctf_decoder.hpp"
#include "trace/import/lttng/lttng_events.hpp"
#include "trace/import/lttng/lttng_gaps.hpp"

namespace forge_stat::trace {
namespace {

constexpr Code<Names> kLttngFilesCut{
    "lttng_files_cut", Severity::warning,
    "the trace is incomplete, because these files are cut short, damaged or missing: {}"};
constexpr Code<Names> kLttngFilesStray{"lttng_files_stray", Severity::warning,
                                       "left out {}: not a stream of this trace"};
constexpr Code<Names> kLttngNotKernel{"lttng_not_kernel", Severity::note,
                                      "left out {}: only LTTng's kernel traces are read"};
constexpr Code<std::string, std::string> kLttngUnreadable{
    "lttng_unreadable", Severity::warning, "Babeltrace could not read the rest of {}: {}"};
constexpr Code<std::uint64_t> kLttngDiscarded{
    "lttng_discarded", Severity::warning,
    "{} events were lost, because LTTng discarded them: give lttng enable-channel a larger "
    "--subbuf-size"};
constexpr Code<> kLttngLossUnknown{
    "lttng_loss_unknown", Severity::warning,
    "an unknown number of events is missing: they were overwritten or discarded, or are in another "
    "part of the session"};

class LttngReader {
 public:
  LttngReader(const CtfFiles& files, const Progress& progress, Sink& sink)
      : files_(files), progress_(progress), events_(sink), gaps_(sink) {}

  // Returns why the library stopped early, or nothing.
  std::optional<std::string> read(CtfDecoder& decoder, bool with_cut_packets) {
    // The library never hears of these streams.
    for (const auto& [cpu, has_cut_packet] : files_.without_packets) {
      if (!has_cut_packet || !with_cut_packets) gaps_.open(cpu, kCtfUnknown, false);
    }
    while (const auto message = decoder.next()) {
      const auto& [header, body] = *message;
      if (header.cpu > CpuSet::kMaxCpu)
        throw Error(fmt::format("CPU {} is past the limit, {}", header.cpu, CpuSet::kMaxCpu));
      if (header.kind == CtfMessage::event) {
        take_event(header, body);
      } else if (header.kind == CtfMessage::finished) {
        return std::nullopt;
      } else if (header.kind == CtfMessage::failed) {
        return reason_in(body);
      } else {
        take_other(header, body);
      }
    }
    return std::string(decoder.failure());
  }

  [[nodiscard]] bool has_events() const { return events_.types() > 0; }

  TraceFacts finish(const std::optional<std::string>& failure) {
    Diagnostics& diagnostics = facts_.diagnostics;
    if (failure) diagnostics.push_back(kLttngUnreadable("the trace", *failure));
    if (!files_.cut.empty()) diagnostics.push_back(kLttngFilesCut(files_.cut));
    if (!files_.stray.empty()) diagnostics.push_back(kLttngFilesStray(files_.stray));
    if (!files_.other_traces.empty()) diagnostics.push_back(kLttngNotKernel(files_.other_traces));
    facts_.truncated = facts_.truncated || failure || !files_.cut.empty();
    facts_.hides_loss = facts_.hides_loss || files_.lacks_start;
    if (facts_.lost > 0) diagnostics.push_back(kLttngDiscarded(facts_.lost));
    if (facts_.hides_loss) diagnostics.push_back(kLttngLossUnknown());
    if (facts_.lost > 0 || facts_.hides_loss)
      facts_.events.assign(events_.types(), {.lost = std::nullopt});
    events_.add_facts(facts_);
    return std::move(facts_);
  }

 private:
  static std::string reason_in(std::string_view body) {
    ByteCursor cursor(body);
    return printable(cursor.bytes(cursor.u32()));
  }

  void take_event(const CtfHeader& header, std::string_view body) {
    if (gaps_.advance(header.cpu, header.time_ns)) events_.forget_current_task(header.cpu);
    for (const std::int32_t cpu : gaps_.ended) events_.forget_current_task(cpu);
    gaps_.ended.clear();
    events_.take(header, body);
    // The library does not say how far it is, but an event takes about as much room in a file.
    const std::uint64_t megabytes = bytes_ >> 20;
    bytes_ += body.size();
    if (progress_ && bytes_ >> 20 != megabytes)
      progress_(std::min(bytes_, files_.bytes), files_.bytes);
  }

  void take_other(const CtfHeader& header, std::string_view body) {
    ByteCursor cursor(body);
    if (header.kind == CtfMessage::environment) {
      facts_.machine.kernel = cursor.bytes(cursor.u32());
      versions_.kernel = LttngVersions::parse(facts_.machine.kernel);
      for (std::uint64_t& part : versions_.tracer) part = cursor.u64();
    } else if (header.kind == CtfMessage::event_class) {
      events_.add_class(body, versions_);
    } else if (header.kind == CtfMessage::stream_damaged) {
      facts_.truncated = true;
      const std::string stream = header.cpu >= 0 ? fmt::format("CPU {}", header.cpu) : "a stream";
      add_unique(facts_.diagnostics, kLttngUnreadable(stream, reason_in(body)));
    } else if (header.kind == CtfMessage::not_recorded) {
      gaps_.open(header.cpu, header.time_ns, false);
    } else {
      const std::uint64_t count =
          header.kind == CtfMessage::lost_events ? cursor.u64() : kCtfUnknown;
      facts_.hides_loss = facts_.hides_loss || count == kCtfUnknown;
      if (count != kCtfUnknown) facts_.lost += count;
      gaps_.open(header.cpu, header.time_ns, true);
    }
  }

  const CtfFiles& files_;
  const Progress& progress_;
  LttngEvents events_;
  LttngGaps gaps_;
  LttngVersions versions_;
  TraceFacts facts_;
  std::uint64_t bytes_ = 0;
};

bool is_lttng_trace(const ImportInput& input) {
  if (!input.folder.empty()) return !find_ctf_folders(input.folder).empty();
  return starts_like_ctf(input.stream.start());
}

TraceFacts read_lttng_trace(const ImportInput& input, Sink& sink) {
  if (input.folder.empty()) throw Error("it is one file of an LTTng trace: name its folder");
  const CtfFiles files = check_ctf_files(input.folder);
  const auto& module = load_module<BabeltraceModule>(
      "reading LTTng traces needs libbabeltrace2.so.0: install libbabeltrace2-0");
  if (files.folders.front().metadata.ctf2 && !module.reads_ctf2()) {
    throw Error(
        "it is in CTF 2, which needs Babeltrace 2.1, and this machine has 2.0\n"
        "Read it where Babeltrace 2.1 is installed, as on Debian 13, or record it in CTF 1.8.");
  }
  LttngReader reader(files, input.progress, sink);
  std::optional<std::string> failure;
  // For some versions of LTTng the library decodes each last packet first, and a cut one is fatal.
  for (const bool with_cut_packets : {true, false}) {
    const CtfStaging staging(files, with_cut_packets);
    if (staging.folders().empty()) break;
    CtfDecoder decoder(module, files, staging);
    failure = reader.read(decoder, with_cut_packets);
    if (!failure || reader.has_events() || files.cut.empty()) break;
  }
  if (reader.has_events()) return reader.finish(failure);
  if (!files.cut.empty())
    throw Error(
        fmt::format("no event can be read: {} is cut short or damaged", quote(files.cut.front())));
  if (failure) throw Error("Babeltrace cannot read it: " + *failure);
  const TraceFacts facts = reader.finish(failure);
  throw Error(facts.truncated ? facts.diagnostics.front().message() : "it holds no events");
}

}  // namespace

const Importer kLttngImporter{is_lttng_trace, read_lttng_trace};

}  // namespace forge_stat::trace
