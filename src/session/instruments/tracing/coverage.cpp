#include "session/instruments/tracing/coverage.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace forge_stat::session {
namespace {

using analysis::Coverage;

std::string tasks_by_id(std::string_view one, std::string_view several,
                        std::span<const pid_t> ids) {
  constexpr std::size_t kMostIds = 4;
  if (ids.size() > kMostIds) return fmt::format("{} {}", ids.size(), several);
  std::vector<std::string> numbers;
  for (const pid_t id : ids) numbers.push_back(fmt::format("{}", id));
  return fmt::format("{} {}", ids.size() == 1 ? one : several, join(numbers, ","));
}

Coverage coverage_of_processes(const attach::Target& target, std::span<const pid_t> attached) {
  if (target.skip_inaccessible) {
    return {Coverage::Kind::threads, target.inherit,
            "the threads that existed at the start and may be inspected"};
  }
  std::string who = tasks_by_id("process", "processes", target.ids);
  const auto descendants = std::ranges::count_if(
      attached, [&](pid_t pid) { return !std::ranges::binary_search(target.ids, pid); });
  if (descendants > 0)
    who += fmt::format(" with {} existing descendant{}", descendants, descendants > 1 ? "s" : "");
  if (!target.inherit)
    return {Coverage::Kind::processes, false,
            "the threads of " + who + " that existed at the start"};
  const bool one = target.ids.size() == 1 && descendants == 0;
  return {Coverage::Kind::processes, true,
          fmt::format("{} and the tasks that {} started during the run", who, one ? "it" : "they")};
}

Coverage coverage_of(const attach::Target& target, const capture::AttachedTasks& attached,
                     std::span<const std::string> cgroups) {
  if (target.kind == attach::Target::Kind::processes)
    return coverage_of_processes(target, attached.processes);
  if (target.kind == attach::Target::Kind::threads)
    return {Coverage::Kind::threads, target.inherit, tasks_by_id("thread", "threads", target.ids)};
  if (!target.counts_cpus()) {
    return {Coverage::Kind::command, target.inherit,
            target.inherit ? "the command and the tasks that it started"
                           : "the command's first thread"};
  }
  const std::string where = attached.on_all_cpus ? "" : " on CPU(s) " + target.cpus.to_string();
  if (!cgroups.empty())
    return {Coverage::Kind::cgroups, true, "the tasks of cgroup(s) " + name_list(cgroups) + where};
  if (attached.on_all_cpus) return Coverage::machine();
  return {Coverage::Kind::cpus, true, "every task" + where};
}

}  // namespace

void add_to_focus(analysis::Focus& focus, const attach::Target& target,
                  const capture::AttachedTasks& attached, std::span<const std::string> cgroups) {
  focus.target = coverage_of(target, attached, cgroups);
  focus.tids.insert(attached.threads.begin(), attached.threads.end());
  if (target.inherit && target.kind != attach::Target::Kind::threads)
    focus.pids.insert(attached.processes.begin(), attached.processes.end());
}

}  // namespace forge_stat::session
