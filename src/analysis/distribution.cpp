#include "analysis/distribution.hpp"

#include <utility>

namespace forge_stat::analysis {

std::uint64_t Distribution::middle_of(std::size_t bucket) {
  const std::size_t shift = std::max<std::size_t>(bucket >> kBits, 1) - 1;
  return ((bucket - (shift << kBits)) << shift) + ((std::uint64_t{1} << shift) >> 1);
}

void Distribution::add(std::uint64_t value, std::uint64_t times) {
  if (times == 1) return add(value);
  if (times == 0) return;
  count_ += times;
  const __uint128_t total = total_ + static_cast<__uint128_t>(value) * times;
  total_ = total > UINT64_MAX ? UINT64_MAX : static_cast<std::uint64_t>(total);
  min_ = std::min(min_, value);
  max_ = std::max(max_, value);
  add_elsewhere(value, times);
}

Distribution Distribution::from_buckets(std::span<const Bucket> buckets, std::uint64_t total,
                                        std::uint64_t max, std::uint64_t min) {
  Distribution made;
  for (const Bucket& bucket : buckets)
    made.add(std::min(std::max(bucket.value, min), max), bucket.count);
  if (made.count_ == 0) return made;
  made.total_ = total;
  made.max_ = max;
  if (made.count_ == 1) made.values_ = {made.min_ = max};
  return made;
}

void Distribution::merge(const Distribution& other) {
  count_ += other.count_;
  total_ += std::min(other.total_, UINT64_MAX - total_);
  min_ = std::min(min_, other.min_);
  max_ = std::max(max_, other.max_);
  for (const std::uint64_t value : other.values_) add_elsewhere(value, 1);
  for (std::size_t slot = 0; slot < other.buckets_.size(); ++slot) {
    if (other.buckets_[slot] > 0)
      add_elsewhere(middle_of(other.first_bucket_ + slot), other.buckets_[slot]);
  }
}

void Distribution::add_elsewhere(std::uint64_t value, std::uint64_t times) {
  if (count_ <= kExactLimit) {
    values_.insert(values_.end(), times, value);
    return;
  }
  for (const std::uint64_t kept : std::exchange(values_, {})) count_in_bucket(kept, 1);
  count_in_bucket(value, times);
}

void Distribution::count_in_bucket(std::uint64_t value, std::uint64_t times) {
  const std::size_t bucket = bucket_of(value);
  if (buckets_.empty()) first_bucket_ = bucket;
  if (bucket < first_bucket_) {
    buckets_.insert(buckets_.begin(), first_bucket_ - bucket, 0);
    first_bucket_ = bucket;
  }
  buckets_.resize(std::max(buckets_.size(), bucket - first_bucket_ + 1));
  buckets_[bucket - first_bucket_] += times;
}

std::uint64_t Distribution::at_rank(std::uint64_t rank) const {
  if (rank >= count_) return max_;
  if (rank <= 1) return min_;
  if (buckets_.empty()) {
    std::vector<std::uint64_t> sorted = values_;
    std::ranges::sort(sorted);
    return sorted[rank - 1];
  }
  std::size_t slot = 0;
  for (std::uint64_t seen = buckets_[0]; seen < rank; seen += buckets_[slot]) ++slot;
  return std::clamp(middle_of(first_bucket_ + slot), min_, max_);
}

Latencies Distribution::latencies() const {
  if (count_ == 0) return {};
  return {count_, total_, at_rank(rank_of(50, count_)), at_rank(rank_of(99, count_)), max_};
}

}  // namespace forge_stat::analysis
