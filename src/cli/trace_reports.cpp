#include "cli/trace_reports.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"

namespace forge_stat::impl {
namespace {

constexpr std::size_t kMostRequests = 16;

template <typename Request>
void add_request(std::vector<Request>& requests, Request request, const FlagUse& use) {
  if (requests.size() == kMostRequests) {
    throw Error(fmt::format("{} may be given at most {} times", use.spelling, kMostRequests));
  }
  requests.push_back(std::move(request));
}

}  // namespace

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
  return {{"trace-by", 0, "FIELD", "top values and quantiles of a field, or of comm, pid or cpu",
           add_fields, kOurs},
          {"trace-span", 0, "A,B[,KEY]", "time from tracepoint A to B, by thread or by a field",
           add_span, kOurs},
          {"sched", 0, "", "report on waits for a CPU, run queues and migrations",
           set(options.sched), kOurs},
          {"gpu", 0, "", "report on the GPU scheduler's jobs", set(options.gpu), kOurs}};
}

TraceReports::TraceReports(const ReportOptions& options, bool with_summary) {
  if (with_summary) sinks_.push_back(&summariser_.emplace(options.summary));
  if (options.sched) sinks_.push_back(&sched_.emplace());
  if (options.gpu) sinks_.push_back(&gpu_.emplace());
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
  add_notes(result.notes, facts.notes);
  if (summariser_) result.trace = summariser_->summary(facts, result.notes);
  if (sched_) result.sched = sched_->finish(facts, focus, result.notes);
  if (gpu_) result.gpu = gpu_->finish(facts, result.notes);
}

}  // namespace forge_stat::impl
