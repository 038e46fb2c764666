#include "analysis/summary/field_counter.hpp"

#include <algorithm>
#include <cstring>

#include "base/format.hpp"
#include "trace/byte_cursor.hpp"

namespace forge_stat::analysis {
namespace {

using ValueKind = trace::FieldValue::Kind;

constexpr int kZeroWidth = 64;

trace::FieldValue from_key(std::string_view key) {
  trace::FieldValue value{static_cast<ValueKind>(key[0]), 0, key.substr(1)};
  if (value.is_number()) std::memcpy(&value.number, value.text.data(), sizeof(value.number));
  return value;
}

bool is_quantity(const trace::FieldValue& value) {
  return value.kind == ValueKind::signed_number || value.kind == ValueKind::unsigned_number;
}

bool is_negative(const trace::FieldValue& value) {
  return value.kind == ValueKind::signed_number && static_cast<std::int64_t>(value.number) < 0;
}

WideNumber wide(const trace::FieldValue& value) {
  return is_negative(value) ? WideNumber{static_cast<std::int64_t>(value.number)}
                            : WideNumber{value.number};
}

}  // namespace

std::string to_text(const trace::FieldValue& value) {
  if (is_quantity(value)) return fmt::format("{}", wide(value));
  if (value.kind == ValueKind::address) return fmt::format("{:#x}", value.number);
  if (value.kind != ValueKind::bytes) return std::string(value.text);
  std::string text;
  for (const char byte : value.text) text += fmt::format("{:02x}", static_cast<std::uint8_t>(byte));
  return text;
}

void append_key(const trace::FieldValue& value, std::string& key) {
  constexpr std::size_t kLongest = FieldCounter::kLongestText;
  if (value.text.size() > kLongest) [[unlikely]] {
    key += static_cast<char>(ValueKind::text);
    const std::string_view start = value.kind == ValueKind::text
                                       ? trace::start_of_text(value.text, kLongest)
                                       : value.text.substr(0, kLongest);
    key += to_text({value.kind, 0, start}) + "...";
    return;
  }
  const bool plain = is_quantity(value) && !is_negative(value);
  key += static_cast<char>(plain ? ValueKind::unsigned_number : value.kind);
  if (value.is_number()) {
    key.append(reinterpret_cast<const char*>(&value.number), sizeof(value.number));
  } else {
    key += value.text;
  }
}

void FieldCounter::add(const trace::FieldValue& value) {
  if (value.kind == ValueKind::missing) return;
  ++samples_;
  if (is_quantity(value) && !is_id_) add_number(value);
  key_.clear();
  append_key(value, key_);
  if (const auto known = counts_.find(key_); known != counts_.end()) {
    ++known->second;
  } else if (counts_.size() < kMostValues) {
    counts_.emplace(key_, 1);
  } else {
    ++drops_;
    for (auto entry = counts_.begin(); entry != counts_.end();) {
      entry = --entry->second == 0 ? counts_.erase(entry) : std::next(entry);
    }
  }
}

void FieldCounter::add_number(const trace::FieldValue& value) {
  const std::uint64_t magnitude = is_negative(value) ? -value.number : value.number;
  (is_negative(value) ? negative_ : non_negative_).add(magnitude);
  const int width = static_cast<int>(std::bit_width(magnitude));
  ++by_width_[kZeroWidth + (is_negative(value) ? -width : width)];
}

FieldProfile::Quantiles FieldCounter::quantiles() const {
  // While every value is still in the table, that gives them exactly.
  std::vector<std::pair<WideNumber, std::uint64_t>> all;
  for (const auto& [key, samples] : counts_) {
    if (drops_ == 0 && is_quantity(from_key(key))) all.emplace_back(wide(from_key(key)), samples);
  }
  std::ranges::sort(all);
  const std::uint64_t negatives = negative_.count();
  const auto at = [&](unsigned percent) {
    std::uint64_t rank = rank_of(percent, negatives + non_negative_.count());
    for (const auto& [value, samples] : all) {
      if (rank <= samples) return value;
      rank -= samples;
    }
    return rank <= negatives ? -WideNumber{negative_.at_rank(negatives - rank + 1)}
                             : WideNumber{non_negative_.at_rank(rank - negatives)};
  };
  return {at(0), at(50), at(90), at(99), at(100), drops_ == 0};
}

std::vector<FieldProfile::Bar> FieldCounter::histogram() const {
  std::vector<FieldProfile::Bar> bars;
  for (int width = -kZeroWidth; width <= kZeroWidth; ++width) {
    const std::uint64_t samples = by_width_[kZeroWidth + width];
    if (samples == 0) continue;
    const WideNumber beyond = WideNumber{1} << std::abs(width);
    bars.push_back(width < 0 ? FieldProfile::Bar{1 - beyond, -beyond / 2, samples}
                             : FieldProfile::Bar{beyond / 2, beyond - 1, samples});
  }
  return bars;
}

FieldProfile FieldCounter::profile() const {
  std::vector<std::pair<std::uint64_t, trace::FieldValue>> ranked;
  ranked.reserve(counts_.size());
  for (const auto& [key, samples] : counts_) ranked.emplace_back(samples, from_key(key));
  std::ranges::sort(ranked, [](const auto& a, const auto& b) {
    if (a.first != b.first) return a.first > b.first;
    return std::pair(wide(a.second), a.second.text) < std::pair(wide(b.second), b.second.text);
  });
  ranked.resize(std::min(ranked.size(), kTop));

  FieldProfile profile{.samples = samples_, .undercount = drops_};
  for (const auto& [samples, value] : ranked) {
    profile.top.push_back({to_text(value), is_quantity(value), samples});
  }
  // In text, only some of a field's values may look like numbers. Theirs are not its quantiles.
  if (samples_ > 0 && negative_.count() + non_negative_.count() == samples_) {
    profile.histogram = histogram();
    profile.quantiles = quantiles();
  }
  return profile;
}

}  // namespace forge_stat::analysis
