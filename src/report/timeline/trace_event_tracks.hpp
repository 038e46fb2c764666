#pragma once

#include <map>
#include <string>
#include <vector>

#include "report/timeline/trace_event_spool.hpp"

namespace forge_stat::report {

// Gives each track its pid and tid: the real ones if they are known and not taken, and otherwise
// ones that no task can have.
class EventTracks {
 public:
  // The names of the rings and of the counters, by their tracks' numbers.
  EventTracks(const TimelineWriter::Ending& ending, std::vector<std::string> rings,
              std::vector<std::string> counters);

  // The start of an event on the track: {"pid":1,"tid":2,
  const std::string& opening(EventTrack track);

  // The events that name and order the tracks that have been used, each followed by a comma.
  [[nodiscard]] std::string metadata() const;

 private:
  // The made-up processes, which come first in processes_, in this order.
  enum class Group : std::uint8_t { cpus, gpu, counts, kernel, outside };

  struct Process {
    std::int64_t pid = 0;
    std::string name;
    std::uint64_t run_ns = 0;
    bool has_leader = false;
  };
  struct Thread {
    std::size_t process = 0;
    std::int64_t tid = 0;
    std::string name;
    std::int64_t order = 0;
    std::string opening;  // Empty until it is used.
  };

  std::size_t process_of(const TimelineWriter::Task& task);
  Thread made_up_thread(EventTrack track);

  std::vector<std::string> rings_;
  std::vector<std::string> counters_;
  std::int64_t next_id_ = 0;
  std::vector<Process> processes_;
  std::map<std::int32_t, std::size_t> process_by_pid_;
  std::vector<Thread> tasks_;
  std::map<std::pair<EventTrack::Kind, std::uint32_t>, Thread> others_;
};

}  // namespace forge_stat::report
