#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "trace/record.hpp"

namespace forge_stat::trace {

// Passes on one time range of a trace, measured from its first sample or switch record. Names,
// forks and pauses from before the range are passed on with time 0, as if they predated the trace.
class TimeCut final : public ForwardingSink {
 public:
  TimeCut(Sink& sink, std::uint64_t skip_ns, std::optional<std::uint64_t> duration_ns)
      : ForwardingSink(sink), skip_ns_(skip_ns), duration_ns_(duration_ns.value_or(UINT64_MAX)) {}

  [[nodiscard]] bool needs_order() const override { return true; }

  void take(const Record& record) override {
    if (record.kind == Record::Kind::sample || record.kind == Record::Kind::switch_in ||
        record.kind == Record::Kind::switch_out) {
      if (!origin_) origin_ = record.time_ns;
      last_ns_ = std::max(last_ns_, record.time_ns);
    }
    const std::uint64_t offset =
        origin_ && record.time_ns > *origin_ ? record.time_ns - *origin_ : 0;
    if (offset >= skip_ns_) {
      if (offset - skip_ns_ < duration_ns_) ForwardingSink::take(record);
    } else if (record.kind == Record::Kind::comm || record.kind == Record::Kind::fork ||
               record.kind == Record::Kind::paused || record.kind == Record::Kind::resumed) {
      Record earlier = record;
      earlier.time_ns = 0;
      ForwardingSink::take(earlier);
    }
  }

  // The length of the whole trace. Empty if it has no times.
  [[nodiscard]] std::optional<std::uint64_t> length_ns() const {
    return origin_ && last_ns_ > 0 ? std::optional(last_ns_ - *origin_) : std::nullopt;
  }

 private:
  std::uint64_t skip_ns_;
  std::uint64_t duration_ns_;
  std::optional<std::uint64_t> origin_;
  std::uint64_t last_ns_ = 0;
};

}  // namespace forge_stat::trace
