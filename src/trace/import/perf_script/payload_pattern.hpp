#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "trace/record.hpp"

namespace forge_stat::trace {

// Describes how one tracepoint is printed. It is needed where the text lacks the fields' names or
// types, or includes a task's name, which can imitate the text around it.
class PayloadPattern {
 public:
  // Each way in which kernels and perf's plugins print the event. Most events have none.
  static std::vector<PayloadPattern> all_for(const EventType& event);

  [[nodiscard]] std::vector<std::string_view> field_names() const;

  enum class Fit : std::uint8_t {
    exact,
    loose,  // Further columns may follow, and a comm may have grown by being re-encoded.
  };

  // Stores a value for each field. The values are valid until the next call.
  bool match(std::string_view payload, Fit fit, std::span<FieldValue> values);

 private:
  struct PatternField {
    std::string_view name;
    char type = 0;
    std::string_view after;  // The text up to the next field.
  };

  explicit PayloadPattern(std::string_view pattern);
  bool match_from(std::size_t first, std::string_view text, std::span<FieldValue> values);
  bool match_text(std::size_t index, std::string_view text, std::span<FieldValue> values);
  bool take_value(char type, std::string_view& text, FieldValue& value);
  bool take_arguments(std::string_view& text, FieldValue& value);

  std::string_view prefix_;
  std::vector<PatternField> fields_;
  Fit fit_ = Fit::exact;
  int attempts_left_ = 0;
  std::string arguments_;
};

}  // namespace forge_stat::trace
