#pragma once

#include <deque>
#include <string>
#include <vector>

#include "trace/record.hpp"

namespace forge_stat {

inline trace::FieldValue number(std::int64_t value) {
  return {trace::FieldValue::Kind::signed_number, static_cast<std::uint64_t>(value)};
}
inline trace::FieldValue text(std::string_view value) {
  return {trace::FieldValue::Kind::text, 0, value};
}

// Feeds a sink a trace that a test makes up.
class Script {
 public:
  explicit Script(trace::Sink& sink) : sink_(sink) {}

  const trace::EventType& declare(std::string name, const std::vector<std::string>& fields = {}) {
    trace::EventType& event =
        events_.emplace_back(trace::EventType{events_.size(), std::move(name), true});
    for (const std::string& field : fields) {
      event.fields.push_back(
          {field, trace::Field::Kind::parsed, static_cast<std::uint32_t>(event.fields.size())});
    }
    sink_.declare(event);
    return event;
  }

  void sample(const trace::EventType& event, std::uint64_t ns, int cpu, int tid,
              const std::vector<trace::FieldValue>& values = {},
              std::optional<std::uint64_t> period = {}) {
    sink_.take({.cpu = cpu,
                .pid = tid,
                .tid = tid,
                .time_ns = ns,
                .event = &event,
                .parsed = values,
                .period = period});
  }

 private:
  trace::Sink& sink_;
  std::deque<trace::EventType> events_;
};

}  // namespace forge_stat
