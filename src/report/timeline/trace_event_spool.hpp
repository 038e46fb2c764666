#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/fd.hpp"
#include "report/timeline/timeline_writer.hpp"

namespace forge_stat::report {

// A row of the timeline, before it has a pid and a tid.
struct EventTrack {
  enum class Kind : std::uint32_t {
    task,
    regions,  // Of the task with that number.
    cpu,
    idle,
    long_waits,
    ring,
    counter,
    count_point,  // These two are the forms of a counter's values. The writer keeps one.
    count_slice,
    other,
  };
  Kind kind = Kind::other;
  std::uint32_t number = 0;
};

// A trace event but for its ids. `members` is the rest of its JSON object.
struct SpooledEvent {
  EventTrack track;
  TaskIndex named_after = kNoTask;  // If `members` has no name: the writer's number for a task's.
  std::string_view members;
};

// Keeps events in an unnamed temporary file.
class EventSpool {
 public:
  EventSpool();  // Throws Error.

  // A failure is thrown by replay().
  void add(const SpooledEvent& event);
  void replay(const std::function<void(const SpooledEvent&)>& take);

 private:
  void flush();
  [[noreturn]] static void fail(int error);

  Fd file_;
  std::string buffer_;
  int error_ = 0;
};

}  // namespace forge_stat::report
