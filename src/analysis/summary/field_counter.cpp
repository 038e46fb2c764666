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

std::string to_text(trace::FieldValue value, const trace::Field& field) {
  if (field.holds_address && value.is_number()) value.kind = ValueKind::address;
  return to_text(value);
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

void FieldCounter::add(const trace::FieldValue& value, std::optional<std::uint64_t> period) {
  if (value.kind == ValueKind::missing) return;
  has_periods_ = has_periods_ && period;
  one_event_each_ = one_event_each_ && period == 1U;
  // No sum overflows, whatever periods a damaged file has.
  const Share share{1, std::min(period.value_or(1), UINT64_MAX - total_.weight)};
  total_ += share;
  if (is_quantity(value) && numbers_ == Numbers::quantities) add_number(value, share);
  key_.clear();
  append_key(value, key_);
  if (const auto known = entries_.find(key_); known != entries_.end()) {
    known->second.seen += share;
    return;
  }
  if (entries_.size() == kMostValues) drop_lighter_half();
  entries_.emplace(key_, Entry{share, most_dropped_});
}

void FieldCounter::drop_lighter_half() {
  const auto at_most = [](const Entry& entry) { return Share(entry.seen) += entry.missed; };
  std::vector<std::uint64_t> weights;
  weights.reserve(entries_.size());
  for (const auto& [key, entry] : entries_) weights.push_back(at_most(entry).weight);
  const auto middle = weights.begin() + static_cast<std::ptrdiff_t>(weights.size() / 2);
  std::nth_element(weights.begin(), middle, weights.end());
  most_dropped_.weight = *middle;
  std::erase_if(entries_, [&](const auto& item) {
    const Share share = at_most(item.second);
    if (share.weight > most_dropped_.weight) return false;
    most_dropped_.samples = std::max(most_dropped_.samples, share.samples);
    return true;
  });
}

void FieldCounter::add_number(const trace::FieldValue& value, const Share& share) {
  ++numeric_samples_;
  const std::uint64_t magnitude = is_negative(value) ? -value.number : value.number;
  (is_negative(value) ? negative_ : non_negative_).add(magnitude, hits(share));
  const int width = static_cast<int>(std::bit_width(magnitude));
  by_width_[kZeroWidth + (is_negative(value) ? -width : width)] += share;
}

FieldProfile::Quantiles FieldCounter::quantiles() const {
  // While every value is still in the table, that gives them exactly.
  const bool all_kept = most_dropped_.samples == 0;
  std::vector<std::pair<WideNumber, std::uint64_t>> all;
  for (const auto& [key, entry] : entries_) {
    if (all_kept) all.emplace_back(wide(from_key(key)), hits(entry.seen));
  }
  std::ranges::sort(all);
  const std::uint64_t negatives = negative_.count();
  const auto at = [&](unsigned percent) {
    std::uint64_t rank = rank_of(percent, negatives + non_negative_.count());
    for (const auto& [value, times] : all) {
      if (rank <= times) return value;
      rank -= times;
    }
    return rank <= negatives ? -WideNumber{negative_.at_rank(negatives - rank + 1)}
                             : WideNumber{non_negative_.at_rank(rank - negatives)};
  };
  return {at(0), at(50), at(90), at(99), at(100), all_kept && (one_event_each_ || period_is_time_)};
}

std::vector<FieldProfile::Bar> FieldCounter::histogram() const {
  std::vector<FieldProfile::Bar> bars;
  for (int width = -kZeroWidth; width <= kZeroWidth; ++width) {
    const Share& share = by_width_[kZeroWidth + width];
    if (share.samples == 0) continue;
    const WideNumber beyond = WideNumber{1} << std::abs(width);
    bars.push_back(width < 0 ? FieldProfile::Bar{share, 1 - beyond, -beyond / 2}
                             : FieldProfile::Bar{share, beyond / 2, beyond - 1});
  }
  return bars;
}

FieldProfile FieldCounter::profile() const {
  using Weights = FieldProfile::Weights;
  std::vector<std::pair<Share, trace::FieldValue>> ranked;
  ranked.reserve(entries_.size());
  for (const auto& [key, entry] : entries_) ranked.emplace_back(entry.seen, from_key(key));
  const auto size = has_periods_ ? &Share::weight : &Share::samples;
  std::ranges::sort(ranked, [&](const auto& a, const auto& b) {
    if (a.first.*size != b.first.*size) return a.first.*size > b.first.*size;
    return std::pair(wide(a.second), a.second.text) < std::pair(wide(b.second), b.second.text);
  });
  ranked.resize(std::min(ranked.size(), kTop));

  FieldProfile profile{
      .addresses = numbers_ == Numbers::addresses, .total = total_, .undercount = most_dropped_};
  if (!one_event_each_) profile.weights = Weights::periods;
  if (period_is_time_) profile.weights = Weights::time;
  if (!has_periods_) profile.weights = Weights::unknown;
  for (const auto& [share, value] : ranked) {
    profile.top.push_back(
        {share, profile.addresses ? to_text({ValueKind::address, value.number}) : to_text(value),
         is_quantity(value) ? std::optional(wide(value)) : std::nullopt});
  }
  // In text, only some of a field's values may look like numbers. Theirs are not its quantiles.
  if (hits(total_) > 0 && numeric_samples_ == total_.samples) {
    profile.histogram = histogram();
    profile.quantiles = quantiles();
  }
  return profile;
}

}  // namespace forge_stat::analysis
