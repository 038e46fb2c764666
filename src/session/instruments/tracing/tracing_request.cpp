#include <algorithm>
#include <bit>

#include "analysis/analyser_set.hpp"
#include "base/text.hpp"
#include "session/instruments/collecting/collecting.hpp"
#include "session/instruments/tracing/tracing.hpp"

namespace forge_stat::session {
namespace {

constexpr std::uint64_t kLargestRingBytes = std::uint64_t{1} << 30;

// Plain bytes, or K, M or G, each with an optional B and in either case.
std::optional<std::uint64_t> parse_size(std::string_view typed) {
  std::string text = lower(typed);
  if (text.ends_with('b')) text.pop_back();
  const std::size_t unit = text.empty() ? std::string::npos : std::string("kmg").find(text.back());
  const std::size_t shift = unit == std::string::npos ? 0 : 10 * (unit + 1);
  if (shift != 0) text.pop_back();
  const auto number = parse_unsigned(text);
  if (!number || *number > std::uint64_t{INT64_MAX} >> shift) return std::nullopt;
  return *number << shift;
}

std::size_t ring_pages(const FlagUse& use) {
  const std::uint64_t page = capture::page_bytes();
  const std::uint64_t pages =
      parse_unsigned(use.value).value_or((parse_size(use.value).value_or(0) + page - 1) / page);
  if (pages == 0 || pages > kLargestRingBytes / page) {
    throw use.invalid("a number of pages, or a size such as 16M, up to 1G");
  }
  return std::bit_ceil(pages);
}

class TracingRequest final : public InstrumentRequest {
 public:
  FlagSection flags(EventOptions& events) override {
    const auto add_events = [&events](const FlagUse& use) {
      events.arguments.push_back({EventArgument::Kind::sampled, std::string(use.value)});
    };
    const auto set_cap = [this](const FlagUse& use) {
      capture_.record_cap = parse_size(use.value).value_or(0);
      if (capture_.record_cap == 0) throw use.invalid("a size such as 500000, 64K, 256M or 2G");
      cap_given_ = true;
    };
    std::vector<Flag> flags = analysis::flags_of(analysers_);
    flags.insert(flags.begin(),
                 {"trace", 0, "EVENTS", "sample these, and sum them up after the counts",
                  add_events, kOurs});
    flags.push_back({"mmap-pages", 'm', "PAGES", "the size of each CPU's ring, in pages or as 16M",
                     [this](const FlagUse& use) { capture_.ring_pages = ring_pages(use); }, kOurs});
    flags.push_back({"record", 0, "FILE", "also keep the samples in a perf.data file",
                     set(capture_.record), kOurs});
    flags.push_back(
        {"max-trace-size", 0, "SIZE", "the most that this file may hold (256M)", set_cap, kOurs});
    const auto set_collector = [this](const FlagUse& use) {
      if (use.value != "auto" && use.value != "bpf" && use.value != "samples")
        throw use.invalid("auto, bpf or samples");
      collector_ = use.value;
    };
    flags.push_back({"collector", 0, "HOW", "gather --sched and --syscalls by: auto, bpf, samples",
                     set_collector, kOurs});
    return {"Tracing", std::move(flags)};
  }

  [[nodiscard]] bool wanted(const Spec& spec) const override {
    return spec.events.has(EventArgument::Kind::sampled) ||
           std::ranges::any_of(analysers_, &analysis::AnalyserRequest::wanted);
  }

  void check(const Spec& spec) const override {
    for (const auto& analyser : analysers_)
      analyser->check(spec.events.has(EventArgument::Kind::sampled));
    forbid(capture_.record && !wanted(spec),
           "--record needs events to sample: name them with --trace");
    forbid(capture_.ring_pages != 0 && !wanted(spec),
           "-m needs events to sample: name them with --trace");
    forbid(collector_ == "bpf" && !asks_for("sched") && !asks_for("syscalls"),
           "--collector bpf gathers --sched and --syscalls, so it needs one of them");
    forbid(cap_given_ && !capture_.record,
           "--max-trace-size limits the file of --record, so it needs that");
  }

  [[nodiscard]] std::vector<FileUse> files() const override {
    std::vector<FileUse> files = analysis::files_of(analysers_);
    if (capture_.record) files.insert(files.begin(), {"--record", capture_.record});
    return files;
  }

  [[nodiscard]] bool draws_regions() const override { return asks_for("timeline"); }

  [[nodiscard]] std::unique_ptr<Instrument> make(const Spec& spec, const kernel::Machine& machine,
                                                 const attach::Target& target,
                                                 const count::Plan& counted) const override {
    return tracing_instrument(spec, analysers_, capture_, machine, target, counted);
  }

  void add_instruments(const Spec& spec, const kernel::Machine& machine,
                       const attach::Target& target, const count::Plan& counted,
                       std::vector<std::unique_ptr<Instrument>>& instruments) const override {
    const collect::CollectorOptions options{
        asks_for("sched"), asks_for("syscalls"), spec.window.interval > 0,
        capture_.ring_pages * capture::page_bytes(), cgroups_counted_by(counted)};
    if (!options.sched && !options.syscalls)
      return instruments.push_back(make(spec, machine, target, counted));

    const bool sums_up =
        spec.events.has(EventArgument::Kind::sampled) || asks_for(analysis::kSummary);
    const bool keeps_samples =
        capture_.record || std::ranges::any_of(analysers_, [](const auto& analyser) {
          return analyser->wanted() && analyser->uses("sched");
        });
    std::unique_ptr<Instrument> collector;
    std::string why_not = "a timeline, a recording or a summary needs them";
    if (collector_ == "samples") why_not = "--collector asks for them";
    try {
      if (collector_ == "bpf" || (collector_ == "auto" && !sums_up && !keeps_samples))
        collector = collecting_instrument(machine.roots, target, options);
    } catch (const Error& error) {
      if (collector_ == "bpf")
        throw Error(fmt::format("cannot use --collector bpf: {}", error.what()));
      why_not = error.what();
    }

    const Names left_out = collector && !keeps_samples ? Names{"sched", "syscalls"} : Names();
    const auto needs_samples = [&](const auto& analyser) {
      return analyser->wanted() && std::ranges::count(left_out, analyser->name()) == 0;
    };
    if (sums_up || std::ranges::any_of(analysers_, needs_samples)) {
      instruments.push_back(
          tracing_instrument(spec, analysers_, capture_, machine, target, counted, left_out));
    }
    instruments.push_back(collector ? std::move(collector) : unused_collector(why_not));
  }

 private:
  [[nodiscard]] bool asks_for(std::string_view name) const {
    return std::ranges::any_of(analysers_, [&](const auto& analyser) {
      return analyser->name() == name && analyser->wanted();
    });
  }

  analysis::AnalyserRequests analysers_ = analysis::analyser_requests();
  capture::CaptureOptions capture_;
  bool cap_given_ = false;
  std::string collector_ = "auto";
};

}  // namespace

std::unique_ptr<InstrumentRequest> tracing_request() { return std::make_unique<TracingRequest>(); }

}  // namespace forge_stat::session
