#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>

#include "analysis/distribution.hpp"
#include "analysis/summary/trace_summary.hpp"
#include "trace/record.hpp"

namespace forge_stat::analysis {

// The values of one field of one event, in memory that stays bounded even if none repeats.
class FieldCounter {
 public:
  static constexpr std::size_t kMostValues = 4096;
  static constexpr std::size_t kLongestText = 128;
  static constexpr std::size_t kTop = 10;

  // What the field's numbers are. The size of an id or an address means nothing, so only a
  // quantity gets quantiles.
  enum class Numbers : std::uint8_t { quantities, ids, addresses };

  // With `period_is_time`, each sample is one hit, and counts once in the quantiles.
  FieldCounter(Numbers numbers, bool period_is_time)
      : numbers_(numbers), period_is_time_(period_is_time) {}

  // `period` is nothing if the trace does not say what the sample stands for.
  void add(const trace::FieldValue& value, std::optional<std::uint64_t> period);

  // Without the names of the event and the field.
  [[nodiscard]] FieldProfile profile() const;

 private:
  struct Entry {
    Share seen;    // Since it entered the table.
    Share missed;  // The most that it can have had before.
  };

  void add_number(const trace::FieldValue& value, const Share& share);
  void drop_lighter_half();
  [[nodiscard]] std::uint64_t hits(const Share& share) const {
    return period_is_time_ ? share.samples : share.weight;
  }
  [[nodiscard]] FieldProfile::Quantiles quantiles() const;
  [[nodiscard]] std::vector<FieldProfile::Bar> histogram() const;

  Numbers numbers_;
  bool period_is_time_;
  bool has_periods_ = true;
  bool one_event_each_ = true;
  Share total_;
  // A key is the value's kind, then its bytes. When the table is full its lighter half goes, so
  // only heavy values last (lossy counting).
  std::unordered_map<std::string, Entry> entries_;
  std::string key_;
  Share most_dropped_;  // No value outside the table has had more.

  std::uint64_t numeric_samples_ = 0;
  Distribution negative_;  // Their magnitudes.
  Distribution non_negative_;
  std::array<Share, 129> by_width_{};  // By the sign and bit width: 64 is zero.
};

// Decimal for numbers, and hexadecimal for addresses and bytes.
std::string to_text(const trace::FieldValue& value);
std::string to_text(trace::FieldValue value, const trace::Field& field);

// Appends bytes that are equal only for equal values, or for long ones that start alike.
void append_key(const trace::FieldValue& value, std::string& key);

}  // namespace forge_stat::analysis
