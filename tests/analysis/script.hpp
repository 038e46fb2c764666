#pragma once

#include <deque>
#include <string>
#include <vector>

#include "trace/record.hpp"

namespace forge_stat::impl {

inline FieldValue number(std::int64_t value) {
  return {FieldValue::Kind::signed_number, static_cast<std::uint64_t>(value)};
}
inline FieldValue text(std::string_view value) { return {FieldValue::Kind::text, 0, value}; }

// Feeds a sink a trace that a test makes up.
class Script {
 public:
  explicit Script(Sink& sink) : sink_(sink) {}

  const EventType& declare(std::string name, const std::vector<std::string>& fields = {}) {
    EventType& event = events_.emplace_back(EventType{events_.size(), std::move(name), true});
    for (const std::string& field : fields) {
      event.fields.push_back(
          {field, Field::Kind::parsed, static_cast<std::uint32_t>(event.fields.size())});
    }
    sink_.declare(event);
    return event;
  }

  void sample(const EventType& event, std::uint64_t ns, int cpu, int tid,
              const std::vector<FieldValue>& values = {}) {
    sink_.take(
        {.cpu = cpu, .pid = tid, .tid = tid, .time_ns = ns, .event = &event, .parsed = values});
  }

 private:
  Sink& sink_;
  std::deque<EventType> events_;
};

}  // namespace forge_stat::impl
