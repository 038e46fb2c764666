#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "trace/record.hpp"
#include "trace/sample_layout.hpp"

namespace forge_stat::trace {

// The slow path of RecordStream, for a sink that needs details and for unusual events. A sample
// comes here with its whole body as its payload, so the orderer need not know about any of this.
class SampleExpander final : public ForwardingSink {
 public:
  // Gives the event that has an id, or null.
  using FindEvent = std::function<const EventType*(std::uint64_t id)>;

  SampleExpander(Sink& sink, FindEvent find)
      : ForwardingSink(sink), find_(std::move(find)), ordered_(sink.needs_order()) {}

  static bool is_needed_for(const perf_event_attr& attr);

  void add_event(const perf_event_attr& attr);  // In the order of their indexes.
  void take(const Record& record) override;

  // The events that got samples from the counts in the samples of their group's leader.
  [[nodiscard]] const std::map<std::size_t, const EventType*>& members() const { return members_; }

 private:
  struct Event {
    SampleLayout layout;
    bool overwritten;
    bool counts_by_thread;
    bool maybe_off_cpu;
  };

  void mark_start_of_ring(const Record& sample);
  void take_counts(const Record& sample, bool by_thread);

  FindEvent find_;
  bool ordered_;
  std::vector<Event> events_;
  std::vector<std::uint64_t> call_chain_;
  std::vector<SampleLayout::Count> counts_;
  std::map<std::pair<std::uint64_t, std::int32_t>, std::uint64_t> last_counts_;  // By id and tid.
  std::map<std::size_t, const EventType*> members_;
  std::vector<bool> started_cpus_;
};

}  // namespace forge_stat::trace
