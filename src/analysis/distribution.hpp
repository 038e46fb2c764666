#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace forge_stat::analysis {

// Wide enough for any signed or unsigned field.
using WideNumber = __int128_t;

// How long something took, over many times that it happened.
struct Latencies {
  std::uint64_t count = 0;
  std::uint64_t total_ns = 0;
  std::optional<std::uint64_t> p50_ns;  // These three are empty when the count is 0.
  std::optional<std::uint64_t> p99_ns;
  std::optional<std::uint64_t> max_ns;

  // For another figure that means nothing when the count is 0.
  [[nodiscard]] std::optional<std::uint64_t> if_any(std::uint64_t ns) const {
    return count > 0 ? std::optional(ns) : std::nullopt;
  }
};

// Any number of values in bounded memory. The first few are kept, and give exact quantiles. After
// that they are counted in buckets, and quantiles are within 1%.
class Distribution {
 public:
  static constexpr std::size_t kExactLimit = 256;

  void add(std::uint64_t value) {
    ++count_;
    total_ += std::min(value, UINT64_MAX - total_);
    min_ = std::min(min_, value);
    max_ = std::max(max_, value);
    const std::size_t slot = bucket_of(value) - first_bucket_;
    if (slot < buckets_.size()) [[likely]] {
      ++buckets_[slot];
    } else {
      add_elsewhere(value, 1);
    }
  }

  // The same value many times. The count must stay below 2^64.
  void add(std::uint64_t value, std::uint64_t times);

  // One bar of a histogram that was made elsewhere. `value` stands for all that fell into it.
  struct Bucket {
    std::uint64_t value = 0;
    std::uint64_t count = 0;
  };

  // The total and the maximum are exact. Quantiles are only as fine as the buckets, and lie
  // between `min`, which may be 0 if it is not known, and `max`.
  static Distribution from_buckets(std::span<const Bucket> buckets, std::uint64_t total,
                                   std::uint64_t max, std::uint64_t min = 0);

  void merge(const Distribution& other);

  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] std::uint64_t max() const { return max_; }

  // The value that has `rank` - 1 others before it. The first and the last are always exact.
  [[nodiscard]] std::uint64_t at_rank(std::uint64_t rank) const;

  [[nodiscard]] Latencies latencies() const;

 private:
  static constexpr unsigned kBits = 6;  // 64 buckets for each power of two.

  static unsigned shift_of(std::uint64_t value) {
    return static_cast<unsigned>(std::bit_width(value >> (kBits + 1)));
  }
  static std::size_t bucket_of(std::uint64_t value) {
    return (std::size_t{shift_of(value)} << kBits) + (value >> shift_of(value));
  }
  static std::uint64_t middle_of(std::size_t bucket);
  void add_elsewhere(std::uint64_t value, std::uint64_t times);
  void count_in_bucket(std::uint64_t value, std::uint64_t times);

  std::uint64_t count_ = 0;
  std::uint64_t total_ = 0;
  std::uint64_t min_ = UINT64_MAX;
  std::uint64_t max_ = 0;
  std::vector<std::uint64_t> values_;
  std::size_t first_bucket_ = 0;
  std::vector<std::uint64_t> buckets_;
};

// The rank, from 1, of the least value that `percent` of `count` values do not exceed.
inline std::uint64_t rank_of(unsigned percent, std::uint64_t count) {
  return std::max<std::uint64_t>(1, count / 100 * percent + (count % 100 * percent + 99) / 100);
}

}  // namespace forge_stat::analysis
