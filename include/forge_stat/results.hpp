#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "forge_stat/status.hpp"

namespace forge_stat {

/// What one event measured. Its text lives as long as the Results that it came from, or any copy.
/// More members may be added, so do not take it apart with a structured binding.
struct Count {
  /// As typed, plus ":u" if lack of privilege limited it to user mode.
  std::string_view name;
  Status status = Status::not_counted;
  /// Present only when counted. It is scaled up if the event ran for only a share of the time.
  std::optional<std::uint64_t> value;
  /// Why there is no value, for people to read.
  std::string_view reason;

  /// value × scale is in this unit: "ns" for clocks and tool times, and empty for plain counts.
  std::string_view unit;
  double scale = 1;

  /// As the kernel gave them.
  std::uint64_t raw = 0;
  std::uint64_t enabled_ns = 0;
  std::uint64_t running_ns = 0;
  /// What was taken off the value as the cost of measuring: see Counters::calibrate().
  std::uint64_t overhead = 0;
  /// About how far off a user or system time can be. It is 0 unless the value is only a few times
  /// as large.
  std::uint64_t resolution = 0;

  /// Below 1, the event did not have a counter all the time. It says nothing unless counted.
  [[nodiscard]] double running_share() const noexcept {
    return running_ns >= enabled_ns
               ? 1.0
               : static_cast<double>(running_ns) / static_cast<double>(enabled_ns);
  }
};

/// A metric, or a node of the top-down tree. More members may be added.
struct MetricValue {
  std::string name;
  std::string unit;
  /// Empty if one of its events has no value, or the formula divides by 0.
  std::optional<double> value;
  /// Its events were not counted at the same moments.
  bool approximate = false;
  /// The value cannot be true, as a share above 100% cannot.
  bool impossible = false;
  /// On a hybrid CPU, the type of core that it covers. Otherwise empty.
  std::string pmu;

  /// In the top-down tree, from 1. Otherwise 0.
  int level = 0;
  std::string parent;
  /// It is the node that holds the program back most.
  bool bottleneck = false;
};

/// An event's position, for looking it up without comparing names. From Counters::handle().
enum class Handle : std::size_t {};

/// The counts of all the events, in the order typed. A copy stays valid for good.
class Results {
 public:
  [[nodiscard]] const Count& operator[](Handle handle) const noexcept {
    return counts_[static_cast<std::size_t>(handle)];
  }

  /// By position, which must be below size().
  [[nodiscard]] const Count& operator[](std::size_t index) const noexcept { return counts_[index]; }

  /// The first event with this name, with or without an added ":u". Throws Error if there is none.
  [[nodiscard]] const Count& operator[](std::string_view name) const;

  /// The same, but null if there is none.
  [[nodiscard]] const Count* find(std::string_view name) const noexcept;

  [[nodiscard]] std::size_t size() const noexcept { return counts_.size(); }
  [[nodiscard]] const Count* begin() const noexcept { return counts_.data(); }
  [[nodiscard]] const Count* end() const noexcept { return counts_.data() + counts_.size(); }

  /// Computes the metrics of Options from these counts. The top-down tree comes last, with each
  /// node before those below it.
  [[nodiscard]] std::vector<MetricValue> metrics() const;

  /// The first of them with this name. Throws Error if there is none.
  [[nodiscard]] MetricValue metric(std::string_view name) const;

  /// A line for each event and metric, then the notes of the Counters, for people to read.
  [[nodiscard]] std::string to_string() const;

  template <typename Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream,
                                                      const Results& results) {
    return stream << results.to_string();
  }

 private:
  friend class Counters;
  struct Texts;

  std::shared_ptr<const Texts> texts_;
  std::vector<Count> counts_;
};

}  // namespace forge_stat
