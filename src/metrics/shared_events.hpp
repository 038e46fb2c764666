#pragma once

#include <map>
#include <string>
#include <vector>

#include "count/packing.hpp"
#include "events/resolver.hpp"
#include "metrics/expression.hpp"

namespace forge_stat::metrics {

// The events that an operand stands for. One of a table's that this machine lacks is unavailable,
// rather than an error, so that it does not cost a whole group of metrics. Throws Error.
std::vector<events::Event> events_of(const Operand& operand, events::Resolver& resolver);

// The events of many metrics, each once however it was spelled.
class SharedEvents {
 public:
  explicit SharedEvents(events::Resolver& resolver) : resolver_(&resolver) {}

  // Returns the positions of the operand's events in all().
  const std::vector<std::size_t>& add(const Operand& operand);

  [[nodiscard]] const std::vector<count::PackedEvent>& all() const { return events_; }

 private:
  std::size_t add_event(events::Event event);

  events::Resolver* resolver_;
  std::vector<count::PackedEvent> events_;
  std::map<Operand, std::vector<std::size_t>> by_operand_;
  std::map<std::string, std::size_t> by_identity_;
};

}  // namespace forge_stat::metrics
