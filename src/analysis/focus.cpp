#include "analysis/focus.hpp"

#include <array>

#include "base/escape.hpp"
#include "report/json.hpp"

namespace forge_stat::analysis {

std::string coverage_line(const Coverage& coverage) {
  return " Covers " + printable(coverage.description) + '\n';
}

Json coverage_json(const Coverage& coverage,
                   std::initializer_list<std::string_view> parts_of_all_tasks) {
  constexpr std::array kNames{"recording", "machine",   "cpus",   "cgroups",
                              "command",   "processes", "threads"};
  Json wider = Json::array();
  for (const std::string_view part : parts_of_all_tasks) {
    if (!coverage.is_everything()) wider.push_back(part);
  }
  return {{"tasks", kNames.at(static_cast<std::size_t>(coverage.kind))},
          {"new_tasks", coverage.new_tasks},
          {"description", coverage.description},
          {"all_tasks_in", wider}};
}

void Lineage::take(const trace::Record& record) {
  if (record.pid <= 0) return;
  if (record.kind == trace::Record::Kind::comm) by_tid_[record.tid].pid = record.pid;
  if (record.kind == trace::Record::Kind::fork)
    by_tid_[record.tid] = {record.pid, record.parent_pid, record.parent_tid, record.time_ns};
}

std::int32_t Lineage::pid_of(std::int32_t tid, std::uint64_t at_ns) const {
  const auto known = by_tid_.find(tid);
  return known != by_tid_.end() && known->second.forked_ns <= at_ns ? known->second.pid : tid;
}

bool Lineage::descends_from(const Focus& focus, std::int32_t tid, std::uint64_t at_ns) const {
  constexpr int kMostGenerations = 256;  // Ids that are used again can make a circle.
  for (int generation = 0; focus.target.new_tasks && generation < kMostGenerations; ++generation) {
    const auto known = by_tid_.find(tid);
    if (known == by_tid_.end() || known->second.parent_tid <= 0 || known->second.forked_ns > at_ns)
      return false;
    if (known->second.forked_ns != 0) at_ns = known->second.forked_ns;
    tid = known->second.parent_tid;
    if (focus.names(known->second.parent_pid, tid)) return true;
  }
  return false;
}

}  // namespace forge_stat::analysis
