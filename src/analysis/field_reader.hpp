#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "trace/record.hpp"

namespace forge_stat::analysis {

// The value is `missing` if the field is null, as it is when the event lacks it.
[[gnu::always_inline]] inline trace::FieldValue value_in(const trace::Record& sample,
                                                         const trace::Field* field) {
  return field != nullptr ? sample.value(*field) : trace::FieldValue();
}

inline std::optional<std::uint64_t> number_in(const trace::Record& sample,
                                              const trace::Field* field) {
  const trace::FieldValue value = value_in(sample, field);
  return value.is_number() ? std::optional(value.number) : std::nullopt;
}

// What each live thread is called.
class TaskNames {
 public:
  void take(const trace::Record& record);

  // Nothing if the trace never gave it.
  [[nodiscard]] std::optional<std::string_view> of_thread(std::int32_t tid) const;

  // The name of a sample's task. As in perf, ":TID" if the trace never gave it.
  std::string_view of(const trace::Record& sample);

 private:
  std::unordered_map<std::int32_t, std::string> names_;
  std::string unnamed_;
};

// A name that a user may give for a field: the tracepoint's own field of that name, or else the
// sample's comm, pid, tid or cpu. "common_" before one of those four always means the sample's.
class FieldReader {
 public:
  static std::optional<FieldReader> find(const trace::EventType& event, std::string_view name);

  // Whether the name could mean the sample's comm, which takes records in order to know.
  static bool may_need_names(std::string_view name) {
    return name == "comm" || name == "common_comm";
  }

  [[nodiscard]] bool reads_payload() const { return field_ != nullptr; }
  [[nodiscard]] bool reads_address() const { return field_ != nullptr && field_->holds_address; }
  [[nodiscard]] trace::FieldValue read(const trace::Record& sample, TaskNames& names) const;

 private:
  const trace::Field* field_ = nullptr;
  std::int32_t trace::Record::* id_ = nullptr;  // With neither, it is the comm.
};

}  // namespace forge_stat::analysis
