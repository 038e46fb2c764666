#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "result/diagnostic.hpp"
#include "trace/record.hpp"

namespace forge_stat::trace {

// Several instances may record the same event. Copies cannot be matched, because each has a time of
// its own, so the first instance that shows an event on a CPU owns it there.
class FtraceInstances {
 public:
  // Counts the sample, and returns whether it is another instance's to give.
  bool is_copy(const EventType& event, std::int32_t cpu, std::size_t instance) {
    if (belongs_to_one(event)) return false;
    Seen& seen = seen_[{event.index, cpu}];
    seen.event = &event;
    auto count = std::ranges::find(seen.counts, instance, &Count::instance);
    if (count == seen.counts.end()) count = seen.counts.insert(count, {instance, 0});
    ++count->samples;
    return count != seen.counts.begin();
  }

  void report(Diagnostics& diagnostics) const {
    static constexpr Code<Names> kDiffer{
        "ftrace_instances_differ", Severity::warning,
        "instances hold different numbers of {} on the same CPU. Only the instance that shows an "
        "event first was read, and it may lack some: record each event in one instance"};
    Names names;
    for (const auto& [key, seen] : seen_) {
      const std::uint64_t kept = seen.counts.front().samples;
      if (std::ranges::count(seen.counts, kept, &Count::samples) == std::ssize(seen.counts))
        continue;
      if (names.empty() || names.back() != seen.event->name) names.push_back(seen.event->name);
    }
    if (!names.empty()) diagnostics.push_back(kDiffer(names));
  }

 private:
  struct Count {
    std::size_t instance;
    std::uint64_t samples;
  };
  struct Seen {
    const EventType* event = nullptr;
    std::vector<Count> counts;  // The owner's is first.
  };

  // A marker or a stack trace is written to one instance.
  static bool belongs_to_one(const EventType& event) {
    return event.name.starts_with("ftrace:") && !event.name.starts_with("ftrace:func");
  }

  std::map<std::pair<std::size_t, std::int32_t>, Seen> seen_;  // By event and CPU.
};

}  // namespace forge_stat::trace
