#pragma once

#include <array>
#include <cstdint>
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

  // The size of an id, such as a pid, means nothing, so it gets no quantiles.
  explicit FieldCounter(bool is_id) : is_id_(is_id) {}

  void add(const trace::FieldValue& value);

  // Without the names of the event and the field.
  [[nodiscard]] FieldProfile profile() const;

 private:
  void add_number(const trace::FieldValue& value);
  [[nodiscard]] FieldProfile::Quantiles quantiles() const;
  [[nodiscard]] std::vector<FieldProfile::Bar> histogram() const;

  bool is_id_;
  std::uint64_t samples_ = 0;
  // A key is the value's kind, then its bytes. When the table is full every count drops by one, so
  // only frequent values last (the method of Misra and Gries).
  std::unordered_map<std::string, std::uint64_t> counts_;
  std::string key_;
  std::uint64_t drops_ = 0;

  Distribution negative_;  // Their magnitudes.
  Distribution non_negative_;
  std::array<std::uint64_t, 129> by_width_{};  // By the sign and bit width: 64 is zero.
};

// Decimal for numbers, and hexadecimal for addresses and bytes.
std::string to_text(const trace::FieldValue& value);

// Appends bytes that are equal only for equal values, or for long ones that start alike.
void append_key(const trace::FieldValue& value, std::string& key);

}  // namespace forge_stat::analysis
