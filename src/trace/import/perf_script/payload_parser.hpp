#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "trace/import/perf_script/payload_pattern.hpp"

namespace forge_stat::trace {

// Recovers one event's fields from the text of its samples. It uses a PayloadPattern if one fits,
// and otherwise reads KEY=VALUE pairs.
class PayloadParser {
 public:
  static constexpr std::size_t kMaxFields = 64;
  static constexpr std::size_t kMaxKeyBytes = 64;

  // Learns the fields from the event's first payload.
  PayloadParser(const EventType& event, std::string_view first);

  [[nodiscard]] std::vector<Field> fields() const;

  // Whether it is a tracepoint that has fields, and the text does not name them.
  [[nodiscard]] bool lacks_fields() const { return lacks_fields_; }

  // False if the event has a pattern and the payload does not follow it.
  bool parse(std::string_view payload);

  // Indexed by Field::offset. They are valid until the next parse(), and point into the payload.
  [[nodiscard]] std::span<const FieldValue> values() const { return values_; }

  // Whether the payload has all of the event's fields, as far as the text can show.
  bool is_complete(std::string_view payload);

 private:
  struct Key {
    std::string name;
    bool always_text = false;  // The value is a name, even if it looks like a number or a pair.
  };

  bool match(PayloadPattern& pattern, std::string_view payload, PayloadPattern::Fit fit);
  void learn_keys(std::string_view payload);
  void parse_pairs(std::string_view payload);
  [[nodiscard]] std::size_t index_of(std::string_view key, std::size_t likely) const;

  std::optional<PayloadPattern> pattern_;
  bool unexpected_form_ = false;  // The event has patterns, and none fitted.
  bool lacks_fields_ = false;
  bool system_call_;  // Its pairs are KEY: VALUE.
  std::vector<Key> keys_;
  std::vector<FieldValue> values_;
  std::string without_tabs_;
};

}  // namespace forge_stat::trace
