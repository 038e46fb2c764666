#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/cpu_set.hpp"
#include "trace/byte_cursor.hpp"
#include "trace/mapping.hpp"
#include "trace/record.hpp"

namespace forge_stat::trace {

// The offsets of the parts of one event's records, computed once from its attr. A record's body is
// what follows its header. Its trailer is what sample_id_all appends to records other than samples.
class SampleLayout {
 public:
  static constexpr std::uint32_t kAbsent = UINT32_MAX;

  struct Count {
    std::uint64_t id;
    std::uint64_t value;
  };

  explicit SampleLayout(const perf_event_attr& attr);

  [[nodiscard]] bool has_time() const { return sample_.time != kAbsent; }

  // Where the event's id is: from the start of a sample's body, or from the end of a trailer.
  [[nodiscard]] std::uint32_t sample_id_offset() const { return sample_.id; }
  [[nodiscard]] std::uint32_t trailer_id_from_end() const {
    return trailer_.id == kAbsent ? kAbsent : trailer_.size - trailer_.id;
  }

  // Sets the task, time, CPU and payload. False if the body is too short for them.
  bool read_sample(std::string_view body, Record& record) const {
    if (body.size() < sample_.size) return false;
    sample_.read(body.data(), record);
    record.payload = {};
    if (!has_payload_) return true;
    body.remove_prefix(sample_.size);
    if (has_counts_ || has_call_chain_) body = skip_counts_and_call_chain(body);
    ByteCursor cursor(body);
    record.payload = cursor.bytes(cursor.u32());
    return cursor.ok();
  }

  // For a body that read_sample() accepted. The call chain is copied to `storage`, to align it.
  void read_details(std::string_view body, Record& record,
                    std::vector<std::uint64_t>& storage) const;

  // The same for the copies of the registers and the stack. False if there are none.
  bool read_user_state(std::string_view body, UserState& state) const;

  // The same for PERF_SAMPLE_READ. There are none if they are damaged or have no ids.
  void read_counts(std::string_view body, std::vector<Count>& counts) const;

  // Sets the task, time and CPU from the trailer, and removes the trailer from the body.
  bool read_trailer(std::string_view& body, Record& record) const;

 private:
  struct Offsets {
    std::uint32_t task = kAbsent;
    std::uint32_t time = kAbsent;
    std::uint32_t cpu = kAbsent;
    std::uint32_t id = kAbsent;
    std::uint32_t ip = kAbsent;
    std::uint32_t period = kAbsent;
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

  void skip_counts(ByteCursor& cursor) const;
  // Returns what follows them, which is empty if they do not fit.
  [[nodiscard]] std::string_view skip_counts_and_call_chain(std::string_view rest) const;

  Offsets sample_;
  Offsets trailer_;
  std::uint64_t read_format_;
  std::optional<std::uint64_t> fixed_period_;  // perf leaves such a period out of the samples.
  std::optional<std::uint64_t> branch_type_;   // If there is a branch stack.
  std::uint64_t user_registers_ = 0;           // Their mask, if the stack is copied too.
  bool has_counts_;
  bool has_call_chain_;
  bool has_payload_;
};

}  // namespace forge_stat::trace
