#include "analysis/task_label.hpp"

#include "base/format.hpp"
#include "report/counts/cells.hpp"
#include "report/json.hpp"

namespace forge_stat::analysis {

std::string task_label(const report::TaskName& name) {
  if (name.tid == 0) return name.comm;
  if (name.tid == kEndedTid) return name.comm + ":ended";
  return name.tid ? fmt::format("{}:{}", name.comm, *name.tid) : name.comm + ":outside";
}

Json task_object(const report::TaskName& name, const Json& rest) {
  const bool ended = name.tid == kEndedTid;
  Json object{{"pid", name.pid}, {"tid", ended ? Json() : Json(name.tid)}, {"comm", name.comm}};
  if (ended) object["ended_tasks"] = true;
  object.update(rest);
  return object;
}

std::string new_losses_line(std::uint64_t lost, std::uint64_t& reported, std::uint64_t time_ns) {
  if (lost <= reported) return "";
  const std::uint64_t more = lost - reported;
  reported = lost;
  return fmt::format("{}Lost: {} events, so this interval's figures are too low; try a larger -m\n",
                     interval_margin(time_ns), more);
}

std::string interval_margin(std::uint64_t time_ns) {
  return fmt::format("#{:>15}   ", report::seconds_cell(time_ns));
}

}  // namespace forge_stat::analysis
