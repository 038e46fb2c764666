#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "result/section.hpp"

namespace forge_stat::analysis {

// The longest that something took in one interval of -I.
struct Extreme {
  std::string what;  // The same in each interval: "fsync", or "a wait for a CPU".
  std::uint64_t ns = 0;
  std::string where;  // "in redis-server:12 after read"
  // It may well be a wait for work, which is long whenever there is none.
  bool may_be_idle = false;
};

// The section of an interval, whichever collector made it.
class IntervalSection : public Section {
 public:
  // `shown` gives everything but the extremes.
  IntervalSection(SectionPtr shown, std::vector<Extreme> extremes)
      : shown_(std::move(shown)), extremes_(std::move(extremes)) {}

  [[nodiscard]] std::string_view key() const override { return shown_->key(); }
  [[nodiscard]] std::string text() const override { return shown_->text(); }
  [[nodiscard]] Json json() const override;
  [[nodiscard]] LongLists long_lists() const override { return shown_->long_lists(); }
  [[nodiscard]] const std::vector<Extreme>& extremes() const { return extremes_; }

 private:
  SectionPtr shown_;
  std::vector<Extreme> extremes_;
};

// Points out what took far longer in one interval than in those before it.
class SpikeFinder {
 public:
  // Adds the section `spikes` if there are any. `time_ns` is the interval's end.
  void look_at(Sections& interval, std::uint64_t time_ns);

 private:
  std::vector<std::map<std::string, std::uint64_t>> earlier_;  // The last few intervals' extremes.
};

}  // namespace forge_stat::analysis
