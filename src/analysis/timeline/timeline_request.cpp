#include "analysis/timeline/region_drawing.hpp"
#include "analysis/timeline/timeline_feed.hpp"
#include "report/timeline/timeline_file.hpp"
#include "result/comparison.hpp"

namespace forge_stat::analysis {
namespace {

template <typename Wanted>
Wanted& find_among(const Analysers& analysers) {
  for (const auto& analyser : analysers) {
    if (auto* found = dynamic_cast<Wanted*>(analyser.get())) return *found;
  }
  throw Error("--timeline lacks an analyser that it builds on");
}

std::string label_of_row(const Row& row) {
  return Quantity{row.key, row.aggregate.id, row.cgroup}.label();
}

report::TimelineWriter::Count count_of_row(const Row& row) {
  report::TimelineWriter::Count count{label_of_row(row), row.unit};
  if (row.count.counted()) {
    count.value = static_cast<double>(row.amount());
    if (row.multiplexed() || row.count.is_coarse()) count.remark = "estimated";
  } else {
    count.remark = row.count.status == Status::not_supported ? "not supported" : "not counted";
  }
  return count;
}

class TimelineAnalyser final : public Analyser {
 public:
  TimelineAnalyser(const std::string& path, std::uint64_t long_wait_ns, const Analysers& earlier)
      : file_(path, long_wait_ns),
        feed_(file_.writer(), find_among<SchedAnalyser>(earlier),
              find_among<GpuAnalyser>(earlier)) {}

  [[nodiscard]] bool needs_order() const override { return true; }
  bool declare(const trace::EventType& event) override { return feed_.declare(event); }
  void take(const trace::Record& record) override { feed_.take(record); }

  std::string interval(const TraceInterval& interval) override {
    for (const Row& row : interval.counts.rows) {
      if (row.count.status == Status::not_supported || interval.to_ns <= interval.from_ns) continue;
      std::string name = label_of_row(row);
      if (!row.unit.empty()) name += " (" + row.unit + ")";
      const auto amount = static_cast<double>(row.amount());
      file_.writer().counter(name, interval.from_ns, interval.to_ns,
                             row.count.counted() ? std::optional(amount) : std::nullopt);
    }
    return "";
  }

  SectionPtr finish(const TraceEnd& end) override {
    if (end.facts.hides_times)
      throw Error("--timeline needs samples with times, and there are none");
    ending_ = feed_.ending(end.facts, end.focus);
    ending_.reports = text_of(end.earlier);
    return nullptr;
  }

  Diagnostics write_file(const FileContext& context) override {
    ending_.title = context.title;
    ending_.reports = context.counts_text() + ending_.reports + note_lines(context.diagnostics);
    if (context.counts != nullptr) {
      for (const Row& row : context.counts->rows) {
        if (!row.aggregate.is_region) ending_.counts.push_back(count_of_row(row));
      }
    }
    if (context.regions != nullptr) draw_regions(*context.regions, file_.writer(), ending_);
    ending_.diagnostics = context.diagnostics;
    return file_.finish(ending_);
  }

 private:
  report::TimelineFile file_;
  TimelineFeed feed_;
  report::TimelineWriter::Ending ending_;
};

class TimelineRequest final : public AnalyserRequest {
 public:
  [[nodiscard]] std::string_view name() const override { return "timeline"; }
  [[nodiscard]] bool wanted() const override { return path_.has_value(); }
  [[nodiscard]] bool uses(std::string_view name) const override {
    return name == "sched" || name == "gpu";
  }
  [[nodiscard]] std::optional<FileUse> file() const override {
    return path_ ? std::optional(FileUse{"--timeline", path_}) : std::nullopt;
  }

  std::vector<Flag> flags() override {
    const auto set_path = [this](const FlagUse& use) {
      if (!report::is_timeline_name(use.value))
        throw use.invalid("a name ending in .html, .json or .json.gz");
      path_ = use.value;
    };
    const auto set_long_wait = [this](const FlagUse& use) {
      long_wait_ns_ = use.duration_ns(1e6, "milliseconds");
    };
    return {{"timeline", 0, "FILE", "draw a timeline: .html, or .json or .json.gz for Perfetto",
             set_path, kOurs},
            {"wait-threshold", 0, "MS", "the shortest wait that it shows as long (3)",
             set_long_wait, kOurs}};
  }

  void check(bool /*has_events*/) const override {
    if (long_wait_ns_ && !path_) throw Error("--wait-threshold needs --timeline");
  }

  [[nodiscard]] std::unique_ptr<Analyser> make(std::string_view,
                                               const Analysers& earlier) const override {
    return std::make_unique<TimelineAnalyser>(*path_, long_wait_ns_.value_or(3'000'000), earlier);
  }

 private:
  std::optional<std::string> path_;
  std::optional<std::uint64_t> long_wait_ns_;
};

}  // namespace

std::unique_ptr<AnalyserRequest> timeline_request() { return std::make_unique<TimelineRequest>(); }

}  // namespace forge_stat::analysis
