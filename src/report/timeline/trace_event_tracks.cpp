#include "report/timeline/trace_event_tracks.hpp"

#include <algorithm>
#include <set>

#include "base/escape.hpp"
#include "base/format.hpp"

namespace forge_stat::report {
namespace {

constexpr std::int64_t kAboveEveryPid = 5'000'000;  // Linux stops at 4,194,304.

std::string track_metadata(std::string_view opening, std::string_view what, std::string_view name,
                           std::int64_t order) {
  return fmt::format(
      R"({0}"ph":"M","cat":"__metadata","ts":0,"name":"{1}_name","args":{{"name":{2}}}}},)"
      "\n"
      R"({0}"ph":"M","cat":"__metadata","ts":0,"name":"{1}_sort_index",)"
      R"("args":{{"sort_index":{3}}}}},)"
      "\n",
      opening, what, json_string(name), order);
}

}  // namespace

EventTracks::EventTracks(const TimelineWriter::Ending& ending, std::vector<std::string> rings,
                         std::vector<std::string> counters)
    : rings_(std::move(rings)), counters_(std::move(counters)), next_id_(kAboveEveryPid) {
  for (const TimelineWriter::Task& task : ending.tasks) {
    const std::int64_t highest = std::max(task.name.pid.value_or(0), task.name.tid.value_or(0));
    next_id_ = std::max(next_id_, highest + 1);
  }
  for (const char* name : {"CPUs", "GPU", "counts", "kernel", "outside the pid namespace"}) {
    processes_.push_back({next_id_++, name});
  }
  std::set<std::int32_t> taken;
  for (const TimelineWriter::Task& task : ending.tasks) {
    const auto& [pid, tid, comm] = task.name;
    const bool keeps_id = tid && taken.insert(*tid).second;
    const std::size_t process = process_of(task);
    processes_[process].run_ns += task.run_ns;
    tasks_.push_back({process, keeps_id ? *tid : next_id_++,
                      tid && !keeps_id ? fmt::format("{} (tid {})", comm, *tid) : comm,
                      tid.value_or(INT32_MAX)});
    if (!task.has_regions) continue;
    // The slices of one track must nest, so the scheduler's move to one beside the thread's own.
    Thread& scheduled = tasks_.back();
    others_[{EventTrack::Kind::regions, static_cast<std::uint32_t>(tasks_.size() - 1)}] = scheduled;
    scheduled.name = fmt::format("{} {} (scheduler)", comm, scheduled.order);
    scheduled.tid = next_id_++;
  }
}

std::size_t EventTracks::process_of(const TimelineWriter::Task& task) {
  if (task.kernel) return static_cast<std::size_t>(Group::kernel);
  const auto& [pid, tid, comm] = task.name;
  if (!pid) return static_cast<std::size_t>(Group::outside);
  const auto [known, is_new] = process_by_pid_.try_emplace(*pid, processes_.size());
  if (is_new) processes_.push_back({*pid, task.process.empty() ? comm : task.process});
  if (pid != tid) return known->second;
  if (processes_[known->second].has_leader) {
    known->second = processes_.size();
    processes_.push_back({next_id_++, fmt::format("{} (pid {})", comm, *pid)});
  } else {
    processes_[known->second].name = comm;
  }
  processes_[known->second].has_leader = true;
  return known->second;
}

EventTracks::Thread EventTracks::made_up_thread(EventTrack track) {
  constexpr std::int64_t kAfterCpus = 1'000'000;
  const std::int64_t number = track.number;
  const auto in = [&](Group group, std::string name, std::int64_t order) {
    return Thread{static_cast<std::size_t>(group), next_id_++, std::move(name), order};
  };
  switch (track.kind) {
    case EventTrack::Kind::cpu:
      return in(Group::cpus, fmt::format("CPU {}", number), number);
    case EventTrack::Kind::idle:
      return in(Group::kernel, fmt::format("idle, CPU {}", number), number - kAfterCpus);
    case EventTrack::Kind::long_waits:
      return in(Group::cpus, number == 0 ? "Long waits" : fmt::format("Long waits {}", number + 1),
                kAfterCpus + number);
    case EventTrack::Kind::ring:
      return in(Group::gpu, rings_[number], number);
    case EventTrack::Kind::counter:
      return in(Group::counts, counters_[number], number);
    default:
      return in(Group::cpus, "Other events", kAfterCpus - 1);
  }
}

const std::string& EventTracks::opening(EventTrack track) {
  Thread& thread = track.kind == EventTrack::Kind::task ? tasks_[track.number]
                                                        : others_[{track.kind, track.number}];
  if (thread.opening.empty()) {
    if (track.kind != EventTrack::Kind::task && track.kind != EventTrack::Kind::regions)
      thread = made_up_thread(track);
    thread.opening =
        fmt::format(R"({{"pid":{},"tid":{},)", processes_[thread.process].pid, thread.tid);
  }
  return thread.opening;
}

std::string EventTracks::metadata() const {
  std::string text;
  std::set<std::size_t> used;
  const auto describe = [&](const Thread& thread) {
    if (thread.opening.empty()) return;
    used.insert(thread.process);
    text += track_metadata(thread.opening, "thread", thread.name, thread.order);
  };
  for (const Thread& thread : tasks_) describe(thread);
  for (const auto& [track, thread] : others_) describe(thread);

  std::vector<std::size_t> ranked(used.begin(), used.end());
  const auto rank = [&](std::size_t process) {
    const bool on_top = process <= static_cast<std::size_t>(Group::counts);
    return std::pair(on_top ? 0 : UINT64_MAX - processes_[process].run_ns, process);
  };
  std::ranges::sort(ranked, {}, rank);
  std::int64_t order = 0;
  for (const std::size_t index : ranked) {
    const Process& process = processes_[index];
    text += track_metadata(fmt::format(R"({{"pid":{},"tid":0,)", process.pid), "process",
                           process.name, order++);
  }
  return text;
}

}  // namespace forge_stat::report
