#pragma once

#include <array>
#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "trace/facts.hpp"
#include "trace/import/lttng/lttng_names.hpp"
#include "trace/import/lttng/module/babeltrace.hpp"
#include "trace/record.hpp"

namespace forge_stat::trace {

// Turns decoded events into records, and works out which task each of them is from.
class LttngEvents {
 public:
  explicit LttngEvents(Sink& sink) : sink_(sink) {}

  // These take the bodies of the module's messages.
  void add_class(std::string_view body, const LttngVersions& versions);
  void take(const CtfHeader& header, std::string_view body);

  // A switch may be missing, on that CPU or, with -1, on any.
  void forget_current_task(std::int32_t cpu);

  [[nodiscard]] std::size_t types() const { return types_.size(); }
  void add_facts(TraceFacts& facts);

 private:
  enum class Meaning : std::uint8_t { none, switch_tasks, fork, exec, dumped_task };
  static constexpr std::size_t kAbsent = SIZE_MAX;

  struct Column {
    FieldValue::Kind kind;
    std::uint64_t offset;  // Added to a number.
  };
  struct Class {
    const EventType* type = nullptr;
    std::vector<Column> columns;  // The contexts, and then the event's own fields.
    std::size_t contexts = 0;
    Meaning meaning = Meaning::none;
    // These are indexes of columns. What `roles` are depends on the meaning.
    std::size_t pid = kAbsent;
    std::size_t tid = kAbsent;
    std::size_t comm = kAbsent;
    std::array<std::size_t, 5> roles{};
  };
  struct Task {
    std::int32_t pid = -1;
    std::string comm;
  };

  const EventType& declare(EventType type);
  [[nodiscard]] std::int32_t id_at(std::size_t column) const;
  [[nodiscard]] std::string_view text_at(std::size_t column) const;
  Task& learn(std::int32_t tid, std::int32_t pid, std::string_view comm, std::uint64_t time_ns);
  void identify(const Class& type, Record& sample);
  void follow_tasks(const Class& type, const Record& sample);

  Sink& sink_;
  std::deque<EventType> types_;
  std::vector<Class> classes_;
  std::vector<FieldValue> values_;
  std::unordered_map<std::int32_t, Task> tasks_;
  std::vector<std::int32_t> current_;  // By CPU: the last next_tid, or -1.
  std::vector<std::int32_t> kernel_threads_;
  std::uint64_t without_task_ = 0;
  bool has_pids_ = false;
};

}  // namespace forge_stat::trace
