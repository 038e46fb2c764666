#include "trace/sample_expander.hpp"

#include "trace/perf_format.hpp"

namespace forge_stat::trace {
namespace {

bool may_be_off_cpu(const perf_event_attr& attr) {
  return attr.type == PERF_TYPE_SOFTWARE && attr.config == PERF_COUNT_SW_BPF_OUTPUT;
}

}  // namespace

bool SampleExpander::is_needed_for(const perf_event_attr& attr) {
  return (attr.sample_type & PERF_SAMPLE_READ) != 0 || attr.write_backward != 0 ||
         may_be_off_cpu(attr);
}

void SampleExpander::add_event(const perf_event_attr& attr) {
  events_.push_back(
      {SampleLayout(attr), attr.write_backward != 0, attr.inherit != 0, may_be_off_cpu(attr)});
}

void SampleExpander::take(const Record& record) {
  if (record.kind != Record::Kind::sample) return ForwardingSink::take(record);
  const Event& event = events_[record.event->index];
  Record sample{.in_guest = record.in_guest, .event = record.event};
  event.layout.read_sample(record.payload, sample);
  event.layout.read_details(record.payload, sample, call_chain_);
  UserState user;
  if (event.layout.read_user_state(record.payload, user)) sample.user = &user;
  if (event.maybe_off_cpu && sample.time_ns >= kPlaceholderTime) sample.time_ns = 0;
  if (event.overwritten && ordered_) mark_start_of_ring(sample);
  event.layout.read_counts(record.payload, counts_);
  if (counts_.empty()) return ForwardingSink::take(sample);
  take_counts(sample, event.counts_by_thread);
}

// Each CPU's ring goes back to a time of its own, and nothing is known of the CPU before that.
void SampleExpander::mark_start_of_ring(const Record& sample) {
  if (sample.cpu < 0) return;
  const auto cpu = static_cast<std::size_t>(sample.cpu);
  if (cpu >= started_cpus_.size()) started_cpus_.resize(cpu + 1);
  if (started_cpus_[cpu]) return;
  started_cpus_[cpu] = true;
  ForwardingSink::take({.kind = Record::Kind::lost, .cpu = sample.cpu, .time_ns = sample.time_ns});
}

// The counts are running totals. Each event's sample stands for what its count has gained, and a
// member that gained nothing has no sample.
void SampleExpander::take_counts(const Record& sample, bool by_thread) {
  Record own = sample;
  std::erase_if(counts_, [&](SampleLayout::Count& count) {
    const EventType* event = find_(count.id);
    if (event == nullptr) return true;
    const std::uint64_t before =
        std::exchange(last_counts_[{count.id, by_thread ? sample.tid : 0}], count.value);
    if (count.value >= before) count.value -= before;  // Otherwise the tid is a new thread's.
    if (event == sample.event) own.period = count.value;
    return event == sample.event || count.value == 0;
  });
  ForwardingSink::take(own);
  Record member = sample;
  member.payload = {};  // It holds the leader's fields.
  for (const SampleLayout::Count& count : counts_) {
    member.event = find_(count.id);
    member.period = count.value;
    members_.try_emplace(member.event->index, member.event);
    ForwardingSink::take(member);
  }
}

}  // namespace forge_stat::trace
