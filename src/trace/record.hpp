#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "trace/event_type.hpp"

namespace forge_stat::impl {

// One field of one sample.
struct FieldValue {
  enum class Kind : std::uint8_t { missing, signed_number, unsigned_number, address, text, bytes };

  Kind kind = Kind::missing;
  std::uint64_t number = 0;  // Sign-extended if it is signed.
  std::string_view text;     // For text and bytes. It lives as long as the record.

  [[nodiscard]] bool is_number() const { return kind > Kind::missing && kind < Kind::text; }
};

// Something that happened. Its views are valid only during the call that delivers it.
struct Record {
  enum class Kind : std::uint8_t {
    sample,
    comm,  // The task is called `comm` from now on. Time 0 if it was so before the trace.
    fork,  // The task was created by parent_pid and parent_tid. Time 0 likewise.
    exit,
    lost,       // Records of this CPU are missing between its previous one and this.
    switch_in,  // PERF_RECORD_SWITCH
    switch_out,
    paused,  // Sampling is off on every CPU until `resumed`. Names, forks and exits still come.
    resumed,
  };

  Kind kind = Kind::sample;
  bool exec = false;       // For comm.
  bool preempted = false;  // For switch_out.
  std::int32_t cpu = -1;  // These three are -1 when the trace does not say. cpu <= CpuSet::kMaxCpu.
  std::int32_t pid = -1;
  std::int32_t tid = -1;
  std::int32_t parent_pid = -1;
  std::int32_t parent_tid = -1;
  std::uint64_t time_ns = 0;  // 0 when the trace does not say.
  std::string_view comm;      // Also set for the samples of a source that names their task: text.

  const EventType* event = nullptr;    // For samples.
  std::string_view payload;            // A tracepoint's raw bytes.
  std::span<const FieldValue> parsed;  // Or its fields from text, if Sink::declare asked for them.

  // Missing, never out of bounds, if the payload is too short. A task_state comes as text: "S",
  // "R+", "D|K", the same as from `perf script`.
  [[nodiscard, gnu::always_inline]] FieldValue value(const Field& field) const {
    const bool plain = field.kind == Field::Kind::number && field.size == sizeof(std::int32_t) &&
                       field.is_signed &&
                       std::uint64_t{field.offset} + field.size <= payload.size();
    if (!plain) return decode(field);
    std::int32_t number = 0;  // Pids and CPUs: most of what is ever read.
    std::memcpy(&number, payload.data() + field.offset, sizeof(number));
    return {FieldValue::Kind::signed_number, static_cast<std::uint64_t>(number)};
  }

 private:
  [[nodiscard]] FieldValue decode(const Field& field) const;
};

// Takes a trace's records one by one. Live capture and every kind of file feed the same sinks.
class Sink {
 public:
  Sink() = default;
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  virtual ~Sink() = default;

  // Asked once, first. Unless it is true, records may come in any order across CPUs, which is
  // faster. Even if it is, a damaged trace can go back in time, and a sink must survive that.
  [[nodiscard]] virtual bool needs_order() const = 0;

  // Comes before the event's first sample, at any point. Returns whether its fields will be read.
  virtual bool declare(const EventType& event) = 0;

  virtual void take(const Record& record) = 0;
};

}  // namespace forge_stat::impl
