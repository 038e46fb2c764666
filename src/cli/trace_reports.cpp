#include "cli/trace_reports.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "report/trace_report.hpp"

namespace forge_stat::impl {
namespace {

constexpr std::size_t kMostRequests = 16;
constexpr std::uint64_t kDefaultLongWaitNs = 3'000'000;

template <typename Request>
void add_request(std::vector<Request>& requests, Request request, const FlagUse& use) {
  if (requests.size() == kMostRequests) {
    throw Error(fmt::format("{} may be given at most {} times", use.spelling, kMostRequests));
  }
  requests.push_back(std::move(request));
}

bool asks_for_pids(const SummaryRequest& request) {
  const auto is_pid = [](const std::string& field) {
    return field == "pid" || field == "common_pid";
  };
  return std::any_of(request.fields.begin(), request.fields.end(), is_pid) ||
         std::any_of(request.spans.begin(), request.spans.end(),
                     [&](const SpanRequest& span) { return is_pid(span.key); });
}

std::string counter_name(const Row& row) {
  const std::string name = Quantity{row.key.label(), row.aggregate.id, row.cgroup}.label();
  return row.unit.empty() ? name : fmt::format("{} ({})", name, row.unit);
}

}  // namespace

void ReportOptions::check() const {
  if (long_wait_ns && !timeline) throw Error("--wait-threshold needs --timeline");
}

std::vector<Flag> report_flags(ReportOptions& options) {
  const auto add_fields = [&](const FlagUse& use) {
    for (const std::string_view field : split(use.value, ',')) {
      if (trim(field).empty()) throw use.invalid("the name of a field, or comm, pid, tid or cpu");
      add_request(options.summary.fields, std::string(trim(field)), use);
    }
  };
  const auto add_span = [&](const FlagUse& use) {
    add_request(options.summary.spans, SpanRequest::parse(use.value), use);
  };
  const auto set_timeline = [&](const FlagUse& use) {
    if (!timeline_format(use.value)) throw use.invalid("a name ending in .html, .json or .json.gz");
    options.timeline = use.value;
  };
  const auto set_long_wait = [&](const FlagUse& use) {
    options.long_wait_ns = use.duration_ns(1e6, "milliseconds");
  };
  return {{"trace-by", 0, "FIELD", "top values and quantiles of a field, or of comm, pid or cpu",
           add_fields, kOurs},
          {"trace-span", 0, "A,B[,KEY]", "time from tracepoint A to B, by thread or by a field",
           add_span, kOurs},
          {"sched", 0, "", "report on waits for a CPU, run queues and migrations",
           set(options.sched), kOurs},
          {"gpu", 0, "", "report on the GPU scheduler's jobs", set(options.gpu), kOurs},
          {"timeline", 0, "FILE", "draw a timeline: .html, or .json or .json.gz for Perfetto",
           set_timeline, kOurs},
          {"wait-threshold", 0, "MS", "the shortest wait that it shows as long (3)", set_long_wait,
           kOurs}};
}

TraceReports::TraceReports(const ReportOptions& options, bool with_summary) : options_(options) {
  if (with_summary) sinks_.push_back(&summariser_.emplace(options.summary));
  if (options.needs_sched()) sinks_.push_back(&sched_.emplace());
  if (options.needs_gpu()) sinks_.push_back(&gpu_.emplace());
  if (!options.timeline) return;
  timeline_.emplace(*options.timeline, options.long_wait_ns.value_or(kDefaultLongWaitNs));
  sinks_.push_back(&feed_.emplace(timeline_->writer(), *sched_, *gpu_));
}

void TraceReports::expect_cpus(const CpuSet& cpus) {
  if (sched_) sched_->expect_cpus(cpus);
}

bool TraceReports::needs_order() const {
  return std::any_of(sinks_.begin(), sinks_.end(), [](Sink* sink) { return sink->needs_order(); });
}

bool TraceReports::declare(const EventType& event) {
  bool reads_fields = false;
  for (Sink* sink : sinks_) reads_fields |= sink->declare(event);
  return reads_fields;
}

void TraceReports::require_all_found() const {
  if (summariser_) summariser_->require_all_found();
}

std::optional<SampledEvents> TraceReports::interval(const TraceFacts& facts) {
  return summariser_ ? std::optional(summariser_->interval(facts)) : std::nullopt;
}

void TraceReports::finish(const TraceFacts& facts, Result& result, const Focus& focus) {
  add_unique(result.diagnostics, facts.diagnostics);
  if (summariser_) result.trace = summariser_->summary(facts, result.diagnostics);
  if (sched_) finish_sched(facts, focus, result);
  if (gpu_) result.gpu = gpu_->finish(facts, result.diagnostics);
  if (facts.hides_pids && (result.sched || result.gpu || asks_for_pids(options_.summary))) {
    result.diagnostics.push_back(
        todo("the trace gives no process ids, so each thread's pid is its own id"));
  }
  if (!feed_) return;
  ending_ = feed_->ending(facts, focus);
  ending_.reports = trace_reports_text(result);
  if (!options_.sched) result.sched.reset();
  if (!options_.gpu) result.gpu.reset();
}

void TraceReports::finish_sched(const TraceFacts& facts, const Focus& focus, Result& result) {
  if (options_.sched) {
    result.sched = sched_->finish(facts, focus, result.diagnostics);
    return;
  }
  constexpr std::string_view kFlag = "--sched";
  Diagnostics diagnostics;
  result.sched = sched_->finish(facts, focus, diagnostics);
  if (!result.sched)
    diagnostics = {todo("--timeline shows no runs or waits: the trace has no usable switches")};
  for (Diagnostic& diagnostic : diagnostics) {
    if (diagnostic.message().starts_with(kFlag))
      diagnostic =
          todo("--timeline" + diagnostic.message().substr(kFlag.size()), diagnostic.is_warning());
  }
  add_unique(result.diagnostics, diagnostics);
}

void TraceReports::draw_counts(const Table& table, std::uint64_t from_ns, std::uint64_t to_ns) {
  if (!timeline_) return;
  for (const Row& row : table.rows) {
    if (row.count.status == Status::not_supported) continue;
    const auto amount = static_cast<double>(row.amount());
    timeline_->writer().counter(counter_name(row), from_ns, to_ns,
                                row.count.counted() ? std::optional(amount) : std::nullopt);
  }
}

Diagnostics TraceReports::write_timeline(std::string title, std::string_view counts,
                                         std::span<const Diagnostic> diagnostics) {
  if (!timeline_) return {};
  ending_.title = std::move(title);
  ending_.reports.insert(0, counts);
  ending_.reports += note_lines(diagnostics);
  Diagnostics more;
  for (std::string& text : timeline_->finish(ending_)) more.push_back(todo(std::move(text)));
  return more;
}

}  // namespace forge_stat::impl
