#pragma once

#include <cstdint>
#include <string>

#include "report/timeline/timeline_writer.hpp"
#include "result/diagnostic.hpp"
#include "result/section.hpp"

namespace forge_stat::analysis {

// So that memory stays flat, only this many tasks that have ended keep a row of their own. The
// later ones are added up by name, and past kMostEndedNames names under kOtherEndedTasks.
inline constexpr std::size_t kMostEndedTasks = 1000;
inline constexpr std::size_t kMostEndedNames = 256;
inline constexpr std::string_view kOtherEndedTasks = "(other names)";

inline constexpr Code<std::uint64_t> kEndedTasksSummed{
    "ended_tasks_summed", Severity::note,
    "more than {} tasks ended, so the totals of the later ones are added up by name, as "
    "NAME:ended"};

// The id in the name of such a sum.
inline constexpr std::int32_t kEndedTid = -1;
inline report::TaskName ended_tasks_name(std::string comm) {
  return {.tid = kEndedTid, .comm = std::move(comm)};
}

// "gzip:1234"
std::string task_label(const report::TaskName& name);
// An object about a task, which goes on with `rest`.
Json task_object(const report::TaskName& name, const Json& rest);

// What each line about an interval of -I starts with. As comments, they can stand between the rows
// of the counts. `time_ns` is the interval's end.
std::string interval_margin(std::uint64_t time_ns);
// Such a line if `lost` is more than `reported`, which it then becomes.
std::string new_losses_line(std::uint64_t lost, std::uint64_t& reported, std::uint64_t time_ns);

}  // namespace forge_stat::analysis
