#include "count/explain.hpp"

#include "base/escape.hpp"
#include "base/format.hpp"

namespace forge_stat::count {
namespace {

std::string describe(const perf_event_attr& attr) {
  std::string text = fmt::format("type={}", attr.type);
  if (attr.type == PERF_TYPE_BREAKPOINT) {
    text += fmt::format(" address={:#x} length={}", attr.bp_addr, attr.bp_len);
  } else {
    text += fmt::format(" config={:#x}", attr.config);
    if (attr.config1 != 0) text += fmt::format(" config1={:#x}", attr.config1);
    if (attr.config2 != 0) text += fmt::format(" config2={:#x}", attr.config2);
  }
  const auto flag = [&](std::uint64_t set, const char* name) { text += set != 0 ? name : ""; };
  flag(attr.exclude_user, " exclude_user");
  flag(attr.exclude_kernel, " exclude_kernel");
  flag(attr.exclude_hv, " exclude_hv");
  flag(attr.exclude_idle, " exclude_idle");
  flag(attr.exclude_host, " exclude_host");
  flag(attr.exclude_guest, " exclude_guest");
  if (attr.precise_ip != 0) text += fmt::format(" precise_ip={}", +attr.precise_ip);
  return text;
}

std::string line(std::string_view part, const events::Event& event, std::string_view detail) {
  return fmt::format("  {:<7}{:<32} {}\n", part, printable(event.name), detail);
}

std::string describe(const Plan& plan, std::size_t index) {
  const KernelGroup& group = plan.groups[index];
  std::string text = fmt::format("kernel group {}", plan.first_group + index);
  if (!group.cpus.empty())
    text += fmt::format(", {} on CPUs {}", group.pmu, group.cpus.to_string());
  if (!group.cgroup.empty()) text += ", cgroup " + quote(group.cgroup);
  text +=
      fmt::format("{}{}\n", group.pinned ? ", pinned" : "", group.exclusive ? ", exclusive" : "");
  for (const KernelGroup::Member& member : group.members) {
    const events::Event& event = plan.events[member.event].event;
    if (member.hidden_slots) {
      text += line("leader", {.name = "(slots)"}, describe(plan.attr(group, member, true)));
      continue;
    }
    text += line(&member == group.members.data() ? "leader" : "member", event,
                 describe(plan.encoding(member).attr) +
                     (event.filter.empty() ? "" : " filter=" + quote(event.filter)));
  }
  return text;
}

std::string describe_sources(const Plan& plan) {
  std::string text;
  for (std::size_t group = 0; group < plan.groups.size(); ++group) text += describe(plan, group);
  std::string tools;
  for (const attach::PlannedEvent& planned : plan.events) {
    if (planned.source == attach::Source::tool || planned.source == attach::Source::rusage) {
      const bool wall = planned.event.tool == Tool::duration_time;
      tools += line("tool", planned.event,
                    wall ? "the monotonic clock" : "the kernel's accounting of the target");
    }
  }
  if (!tools.empty()) text += "tool events, started and stopped with the kernel groups\n" + tools;
  return text;
}

}  // namespace

std::string explain(const Plan& plan, std::span<const Plan> passes) {
  std::string text = passes.empty() ? describe_sources(plan) : "";
  for (std::size_t pass = 0; pass < passes.size(); ++pass) {
    text += fmt::format("== pass {}\n{}", pass + 1, describe_sources(passes[pass]));
  }
  std::string unsupported;
  for (const attach::PlannedEvent& planned : plan.events) {
    if (planned.source == attach::Source::none)
      unsupported += line("", planned.event, planned.reason);
  }
  if (!unsupported.empty()) text += "not supported\n" + unsupported;
  if (!plan.diagnostics.empty()) text += "fallbacks and splits\n";
  for (const std::string& message : messages_of(plan.diagnostics)) text += "  " + message + "\n";
  return text;
}

}  // namespace forge_stat::count
