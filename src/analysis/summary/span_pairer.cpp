#include "analysis/summary/span_pairer.hpp"

#include <algorithm>
#include <utility>

#include "analysis/summary/field_counter.hpp"
#include "base/escape.hpp"
#include "base/text.hpp"
#include "forge_stat/error.hpp"

namespace forge_stat::analysis {
namespace {

// Long paths often start alike, and must not be paired for that.
void make_span_key(const trace::FieldValue& value, std::string& key) {
  key.clear();
  append_key(value, key);
  if (value.text.size() > FieldCounter::kLongestText) {
    key += std::to_string(std::hash<std::string_view>()(value.text));
  }
}

}  // namespace

SpanRequest SpanRequest::parse(std::string_view text) {
  const auto parts = split(text, ',');
  const bool blank = std::ranges::any_of(parts, [](auto part) { return trim(part).empty(); });
  if (parts.size() < 2 || parts.size() > 3 || blank || text.find_first_of("*?[{<") != text.npos) {
    throw Error("--trace-span takes START,END[,KEY], two tracepoints and a field, not " +
                quote(text));
  }
  return {std::string(trim(parts[0])), std::string(trim(parts[1])),
          std::string(parts.size() == 3 ? trim(parts[2]) : "")};
}

// The arguments of a system call, such as a descriptor, mean something else in another process.
bool SpanRequest::may_end_elsewhere() const {
  const bool by_task =
      key.empty() || key == "comm" || (key.starts_with("common_") && key != "common_cpu");
  return !by_task && start != end && !end.starts_with("syscalls:") &&
         !end.starts_with("raw_syscalls:");
}

bool SpanRequest::may_nest() const {
  return key.empty() && (end.starts_with("uretprobe:") || end.starts_with("kretprobe:"));
}

void SpanPairer::start(const trace::FieldValue& key, const trace::Record& sample, bool may_nest) {
  if (key.kind == trace::FieldValue::Kind::missing) return static_cast<void>(++given_up_);
  if (open_.size() == kMostOpen) forget_older_half();
  make_span_key(key, key_);
  const auto [entry, is_first] = open_.try_emplace(key_, sample.time_ns);
  if (is_first) return;
  if (may_nest) return nest(entry->second, sample.time_ns);
  entry->second = sample.time_ns;
  ++given_up_;
}

void SpanPairer::nest(std::uint64_t& innermost, std::uint64_t time_ns) {
  // The kernel follows no more returns in one thread, so a deeper call would get its caller's.
  constexpr std::size_t kMostPendingReturns = 64;
  std::vector<std::uint64_t>& outer = outer_[key_];
  if (outer.size() + 1 == kMostPendingReturns) return static_cast<void>(++given_up_);
  outer.push_back(std::exchange(innermost, time_ns));
  ++outer_count_;
}

void SpanPairer::end(const trace::FieldValue& key, const trace::Record& sample) {
  make_span_key(key, key_);
  const auto started = open_.find(key_);
  if (started == open_.end() || started->second > sample.time_ns) {
    ++unpaired_ends_;
    return;
  }
  durations_.add(sample.time_ns - started->second);
  const auto outer = outer_count_ > 0 ? outer_.find(key_) : outer_.end();
  if (outer == outer_.end()) return static_cast<void>(open_.erase(started));
  started->second = outer->second.back();
  outer->second.pop_back();
  --outer_count_;
  if (outer->second.empty()) outer_.erase(outer);
}

SpanPairer::Recent SpanPairer::next_interval() {
  earlier_durations_.merge(durations_);
  return {std::exchange(durations_, {}).latencies(),
          given_up_ - std::exchange(earlier_given_up_, given_up_),
          unpaired_ends_ - std::exchange(earlier_unpaired_ends_, unpaired_ends_)};
}

Latencies SpanPairer::pairs() const {
  Distribution all = earlier_durations_;
  all.merge(durations_);
  return all.latencies();
}

void SpanPairer::forget_open() {
  given_up_ += open_.size() + std::exchange(outer_count_, 0);
  outer_.erase(outer_.begin(), outer_.end());
  open_.erase(open_.begin(), open_.end());  // Unlike clear(), this costs nothing when it is empty.
}

void SpanPairer::forget_older_half() {
  std::vector<std::uint64_t> times;
  times.reserve(open_.size());
  for (const auto& entry : open_) times.push_back(entry.second);
  const auto middle = times.begin() + static_cast<std::ptrdiff_t>(times.size() / 2);
  std::nth_element(times.begin(), middle, times.end());
  given_up_ += std::erase_if(open_, [&](const auto& entry) { return entry.second <= *middle; });
  given_up_ += std::exchange(outer_count_, 0);
  outer_.clear();
  overflowed_ = true;
}

}  // namespace forge_stat::analysis
