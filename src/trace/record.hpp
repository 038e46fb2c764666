#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>

#include "trace/event_type.hpp"

namespace forge_stat::trace {

struct Mapping;
struct UserState;

// One field of one sample.
struct FieldValue {
  enum class Kind : std::uint8_t { missing, signed_number, unsigned_number, address, text, bytes };

  Kind kind = Kind::missing;
  std::uint64_t number = 0;  // Sign-extended if it is signed.
  std::string_view text;     // For text and bytes. It lives as long as the record.

  [[nodiscard]] bool is_number() const { return kind > Kind::missing && kind < Kind::text; }
};

// One entry of a trace. Its views are valid only during the call that delivers it.
struct Record {
  enum class Kind : std::uint8_t {
    sample,
    comm,  // The task is called `comm` from now on. The time is 0 if that predates the trace.
    fork,  // The task was created by parent_pid and parent_tid. The time may be 0, as above.
    exit,
    lost,       // Records of this CPU are missing between its previous one and this.
    switch_in,  // PERF_RECORD_SWITCH
    switch_out,
    paused,  // Sampling is off on every CPU until `resumed`. Names, forks and exits still come.
    resumed,
    mapping,  // Only while it is held back. A sink gets it through take_mapping().
  };

  Kind kind = Kind::sample;
  bool exec = false;       // For comm.
  bool preempted = false;  // For switch_out.
  bool in_guest = false;   // A detail of a sample: its addresses are a virtual machine's.
  std::int32_t cpu = -1;  // These three are -1 when the trace does not say. cpu <= CpuSet::kMaxCpu.
  std::int32_t pid = -1;
  std::int32_t tid = -1;
  std::int32_t parent_pid = -1;
  std::int32_t parent_tid = -1;
  std::uint64_t time_ns = 0;  // 0 when the trace does not say.
  std::string_view comm;      // Also set for samples if the format names their task, as text does.

  const EventType* event = nullptr;    // For samples.
  std::string_view payload;            // A tracepoint's raw bytes.
  std::span<const FieldValue> parsed;  // Or its fields from text, if Sink::declare asked for them.

  // A sample's details. Each is empty if the trace lacks it, and may be unless Sink::needs_details.
  std::optional<std::uint64_t> ip;      // The instruction pointer.
  std::optional<std::uint64_t> period;  // How many events the sample stands for.
  // Addresses, innermost first, with the kernel's PERF_CONTEXT_ markers among them.
  std::optional<std::span<const std::uint64_t>> call_chain;
  const UserState* user = nullptr;

  // The value is `missing` if the payload is too short. A task_state is returned as the text that
  // `perf script` prints, such as "S", "R+" or "D|K".
  [[nodiscard, gnu::always_inline]] FieldValue value(const Field& field) const {
    const bool plain = field.kind == Field::Kind::number && field.size == sizeof(std::int32_t) &&
                       field.is_signed &&
                       std::uint64_t{field.offset} + field.size <= payload.size();
    if (!plain) return decode(field);
    std::int32_t number = 0;  // The fast path is for pids and CPUs, which are read most.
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

  // Asked once, at the start. If false, records of different CPUs may come in any order, which is
  // faster. Even if true, a sink must survive a damaged trace that goes back in time.
  [[nodiscard]] virtual bool needs_order() const = 0;

  // Asked once, at the start: whether the sink reads samples' `ip`, `period` or `call_chain`.
  [[nodiscard]] virtual bool needs_details() const { return false; }

  // Called any time before the event's first sample. Returns whether the sink reads its fields.
  virtual bool declare(const EventType& event) = 0;

  virtual void take(const Record& record) = 0;

  // Comes in order with the records, and only if the sink needs details.
  virtual void take_mapping(const Mapping& /*mapping*/) {}
};

// Passes everything on to another sink. A filter derives from it, and overrides what it changes.
class ForwardingSink : public Sink {
 public:
  explicit ForwardingSink(Sink& next) : next_(next) {}

  [[nodiscard]] bool needs_order() const override { return next_.needs_order(); }
  [[nodiscard]] bool needs_details() const override { return next_.needs_details(); }
  bool declare(const EventType& event) override { return next_.declare(event); }
  void take(const Record& record) override { next_.take(record); }
  void take_mapping(const Mapping& mapping) override { next_.take_mapping(mapping); }

 private:
  Sink& next_;
};

}  // namespace forge_stat::trace
