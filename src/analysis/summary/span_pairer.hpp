#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "analysis/distribution.hpp"
#include "trace/record.hpp"

namespace forge_stat::analysis {

struct SpanRequest {
  std::string start;
  std::string end;
  std::string key;  // Empty: the thread.

  // Whether a task other than the one that starts it may end it, as an interrupt ends disk I/O.
  [[nodiscard]] bool may_end_elsewhere() const;

  // Whether it is the time in a function, which may call itself.
  [[nodiscard]] bool may_nest() const;

  // Reads START,END[,KEY]. Throws Error.
  static SpanRequest parse(std::string_view text);
};

// Pairs each end with the latest start that has the same key.
class SpanPairer {
 public:
  static constexpr std::size_t kMostOpen = 65536;

  void start(const trace::FieldValue& key, const trace::Record& sample, bool may_nest = false);
  void end(const trace::FieldValue& key, const trace::Record& sample);

  // An end that was lost could pair a start with the end of a later span, so none is kept open.
  void forget_open();

  // The spans that have ended, or been given up, since the last call.
  struct Recent {
    Latencies pairs;
    std::uint64_t unpaired_starts = 0;
    std::uint64_t unpaired_ends = 0;
  };
  Recent next_interval();

  [[nodiscard]] Latencies pairs() const;
  [[nodiscard]] std::uint64_t still_open() const { return open_.size() + outer_count_; }
  [[nodiscard]] std::uint64_t unpaired_starts() const { return given_up_ + still_open(); }
  [[nodiscard]] std::uint64_t unpaired_ends() const { return unpaired_ends_; }
  [[nodiscard]] bool overflowed() const { return overflowed_; }

 private:
  void forget_older_half();
  void nest(std::uint64_t& innermost, std::uint64_t time_ns);

  std::unordered_map<std::string, std::uint64_t> open_;
  // The earlier starts of the keys in `open_` whose spans nest, the outermost first.
  std::unordered_map<std::string, std::vector<std::uint64_t>> outer_;
  std::uint64_t outer_count_ = 0;
  std::string key_;
  Distribution durations_;  // Since the last interval.
  Distribution earlier_durations_;
  std::uint64_t earlier_given_up_ = 0;
  std::uint64_t earlier_unpaired_ends_ = 0;
  std::uint64_t given_up_ = 0;
  std::uint64_t unpaired_ends_ = 0;
  bool overflowed_ = false;
};

}  // namespace forge_stat::analysis
