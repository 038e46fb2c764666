#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "trace/import/perf_script/payload_parser.hpp"

namespace forge_stat::trace {

// What follows the time on a line. The event's name is `prefix` and then `name`.
struct FtraceBody {
  std::string_view prefix;
  std::string_view name;
  std::string_view payload;
};

// Most are "EVENT: PAYLOAD", but the kernel has other forms for its own events and system calls.
std::optional<FtraceBody> parse_ftrace_body(std::string_view body);

// One kind of event in ftrace text, named and read as it would be in a trace.dat.
class FtraceEvent {
 public:
  explicit FtraceEvent(const FtraceBody& first);

  [[nodiscard]] EventType& type() { return type_; }
  [[nodiscard]] bool lacks_fields() const { return parser_.lacks_fields(); }
  bool is_complete(std::string_view payload) { return parser_.is_complete(payload); }

  // Nothing if the payload does not have the event's form. They are valid until the next call.
  std::optional<std::span<const FieldValue>> values(std::string_view payload);

 private:
  EventType type_;
  PayloadParser parser_;
  const Field* state_ = nullptr;
  std::vector<FieldValue> with_letters_;
  std::string letters_;
};

}  // namespace forge_stat::trace
