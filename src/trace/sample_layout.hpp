#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <string_view>

#include "base/cpu_set.hpp"
#include "trace/byte_cursor.hpp"
#include "trace/record.hpp"

namespace forge_stat::impl {

// Where an event's attr puts things in its records, worked out once. A record's body is what
// follows its header.
class SampleLayout {
 public:
  static constexpr std::uint32_t kAbsent = UINT32_MAX;

  explicit SampleLayout(const perf_event_attr& attr);

  // From the start of a sample's body, and back from the end of any other record.
  [[nodiscard]] std::uint32_t sample_id_at() const { return sample_.id; }
  [[nodiscard]] std::uint32_t trailer_id_back() const {
    return trailer_.id == kAbsent ? kAbsent : trailer_.size - trailer_.id;
  }

  // Sets the task, time, CPU and payload. False if the body is too short for them.
  bool read_sample(std::string_view body, Record& record) const {
    if (body.size() < sample_.size) return false;
    sample_.read(body.data(), record);
    record.payload = {};
    if (!has_payload_) return true;
    body.remove_prefix(sample_.size);
    if (has_counts_ || has_call_chain_) body = past_counts_and_call_chain(body);
    ByteCursor cursor(body);
    record.payload = cursor.bytes(cursor.u32());
    return cursor.ok();
  }

  // Sets the task, time and CPU from what sample_id_all appends, and takes that off the body.
  bool read_trailer(std::string_view& body, Record& record) const;

 private:
  struct Places {
    std::uint32_t task = kAbsent;
    std::uint32_t time = kAbsent;
    std::uint32_t cpu = kAbsent;
    std::uint32_t id = kAbsent;
    std::uint32_t size = 0;

    void append(std::uint64_t part);

    void read(const char* start, Record& record) const {
      record.pid = task == kAbsent ? -1 : load_bytes<std::int32_t>(start + task);
      record.tid = task == kAbsent ? -1 : load_bytes<std::int32_t>(start + task + 4);
      record.time_ns = time == kAbsent ? 0 : load_bytes<std::uint64_t>(start + time);
      const auto number = cpu == kAbsent ? UINT32_MAX : load_bytes<std::uint32_t>(start + cpu);
      record.cpu = number <= CpuSet::kMaxCpu ? static_cast<std::int32_t>(number) : -1;
    }
  };

  // Empty if they do not fit.
  [[nodiscard]] std::string_view past_counts_and_call_chain(std::string_view rest) const;

  Places sample_;
  Places trailer_;
  std::uint64_t read_format_;
  bool has_counts_;
  bool has_call_chain_;
  bool has_payload_;
};

}  // namespace forge_stat::impl
