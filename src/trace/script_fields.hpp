#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "trace/script_pattern.hpp"

namespace forge_stat::impl {

// Gets one event's fields back from the text of its samples: by a known pattern, or else as
// KEY=VALUE pairs.
class PayloadParser {
 public:
  static constexpr std::size_t kMostFields = 64;
  static constexpr std::size_t kLongestKey = 64;

  // Learns the fields from the event's first payload.
  PayloadParser(const EventType& event, std::string_view first);

  [[nodiscard]] std::vector<Field> fields() const;

  // False if the event has a pattern and the payload does not follow it.
  bool parse(std::string_view payload);

  // By Field::offset. They last until the next call, and no longer than the payload.
  [[nodiscard]] std::span<const FieldValue> values() const { return values_; }

  // Whether the payload has all that the event prints, as far as can be told.
  bool is_whole(std::string_view payload);

 private:
  struct Key {
    std::string name;
    bool names_something = false;  // Its value is text even if it looks like a number or a pair.
  };

  bool match(PayloadPattern& pattern, std::string_view payload, PayloadPattern::Fit fit);
  void learn_keys(std::string_view payload);
  void parse_pairs(std::string_view payload);
  [[nodiscard]] std::size_t index_of(std::string_view key, std::size_t likely) const;

  std::optional<PayloadPattern> pattern_;
  bool unexpected_form_ = false;  // The event has patterns, and none fitted.
  bool system_call_;              // Its pairs are KEY: VALUE.
  std::vector<Key> keys_;
  std::vector<FieldValue> values_;
  std::string without_tabs_;
};

}  // namespace forge_stat::impl
