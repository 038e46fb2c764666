#include "capture/sampling_plan.hpp"

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <ctime>
#include <set>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "events/tracefs.hpp"
#include "kernel/cgroup.hpp"
#include "kernel/topology.hpp"
#include "result/codes.hpp"
#include "symbols/unwind.hpp"

namespace forge_stat::capture {
namespace {

constexpr std::uint64_t kDefaultFrequency = 4000;
constexpr std::uint64_t kStackCopyFrequency = 1000;
constexpr std::uint64_t kShortestClockPeriod = 10'000;  // The kernel would take no shorter one.

// The attr has had `build_id` since Linux 5.12, which is newer than the headers may be.
perf_event_attr with_build_ids(perf_event_attr attr) {
  constexpr std::size_t kFlagsAt = offsetof(perf_event_attr, read_format) + sizeof(std::uint64_t);
  reinterpret_cast<unsigned char*>(&attr)[kFlagsAt + 4] |= 1U << 2;
  return attr;
}

// What is sampled in place of cycles, in the same modes.
events::Event clock_for(const events::Event& cycles) {
  perf_event_attr attr = kernel::make_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
  if (cycles.levels_chosen && !cycles.encodings.empty()) {
    attr.exclude_kernel = cycles.encodings.front().attr.exclude_kernel;
    attr.exclude_user = cycles.encodings.front().attr.exclude_user;
  }
  const char* mode = attr.exclude_user != 0 ? ":k" : attr.exclude_kernel != 0 ? ":u" : "";
  return {.name = std::string("cpu-clock") + mode,
          .encodings = {{attr}},
          .unit = "ns",
          .levels_chosen = *mode != '\0',
          .frequency = cycles.frequency};
}

// A task in a cgroup is also in the ones above it, and must not be sampled twice.
std::vector<std::string> outermost_folders(const Roots& roots, std::span<const std::string> names) {
  std::set<std::string> folders;
  for (const std::string& name : names) {
    std::string folder = kernel::cgroup_folder(roots, name) + '/';
    const auto both_slashes = [](char a, char b) { return a == '/' && b == '/'; };
    folder.erase(std::unique(folder.begin(), folder.end(), both_slashes), folder.end());
    folders.insert(std::move(folder));
  }
  std::vector<std::string> outermost;
  for (const std::string& folder : folders) {
    if (outermost.empty() || !folder.starts_with(outermost.back())) outermost.push_back(folder);
  }
  return outermost;
}

class SamplingPlanner {
 public:
  SamplingPlanner(const kernel::Machine& machine, const attach::Target& target)
      : machine_(machine), target_(target), tracefs_(machine.roots) {}

  SamplingPlan plan(SamplingRequest request) {
    plan_.online = kernel::online_cpus(machine_.roots);
    plan_.core_types = request.core_types;
    plan_.cgroup_folders = outermost_folders(machine_.roots, request.cgroups);
    plan_.cgroups = std::move(request.cgroups);
    plan_.counts_losses =
        kernel::EventFd(machine_.kernel, with_record_layout(kernel::dummy_attr(), true), {})
            .error() != EINVAL;
    plan_.samplers = make_samplers(std::move(request.events), target_, plan_.diagnostics);
    add_profiled(request.profiled, request.stack_bytes);
    plan_.has_maps = !request.profiled.empty() ||
                     (request.recorded && std::ranges::any_of(plan_.samplers, has_addresses));
    add_auxiliary(std::move(request.auxiliary));
    if (!request.switch_tracepoint.empty() && plan_.why_absent(request.switch_tracepoint)) {
      add_dummy(Sampler::Purpose::switches);
    }
    add_dummy(Sampler::Purpose::sideband);
    return std::move(plan_);
  }

 private:
  static bool has_addresses(const Sampler& sampler) {
    const std::vector<events::Encoding>& encodings = sampler.event.encodings;
    return !encodings.empty() && (encodings.front().attr.sample_type & PERF_SAMPLE_IP) != 0;
  }

  void add_profiled(const std::vector<events::Event>& events, std::uint32_t stack_bytes) {
    plan_.copies_stacks = stack_bytes != 0;
    const auto make = [&](const events::Event& event) {
      return std::move(make_samplers({event}, target_, plan_.diagnostics, stack_bytes).front());
    };
    for (const events::Event& event : events) {
      Sampler sampler = make(event);
      if (event.role == Role::cycles && !sampler.unsupported.empty()) {
        Sampler clock = make(clock_for(event));
        if (clock.unsupported.empty()) {
          plan_.diagnostics.push_back(
              kProfiledByClock({event.name}, clock.event.name, sampler.unsupported));
          sampler = std::move(clock);
        }
      }
      sampler.profiled = true;
      const bool repeated = std::ranges::any_of(plan_.samplers, [&](const Sampler& other) {
        return other.profiled && other.event.name == sampler.event.name;
      });
      if (!repeated) plan_.samplers.push_back(std::move(sampler));
    }
  }

  void add_auxiliary(std::vector<events::Event> events) {
    const attach::Target everywhere{.kind = attach::Target::Kind::cpus, .cpus = plan_.online};
    Diagnostics ignored;
    for (Sampler& sampler : make_samplers(std::move(events), everywhere, ignored)) {
      sampler.purpose = Sampler::Purpose::auxiliary;
      sampler.every_cpu = true;
      (sampler.unsupported.empty() ? plan_.samplers : plan_.absent).push_back(std::move(sampler));
    }
  }

  void add_dummy(Sampler::Purpose purpose) {
    const bool sideband = purpose == Sampler::Purpose::sideband;
    perf_event_attr attr = with_record_layout(kernel::dummy_attr(), plan_.counts_losses);
    attr.sample_period = 1;
    attr.comm = attr.comm_exec = attr.task = sideband;
    attr.context_switch = !sideband;
    if (sideband && plan_.has_maps) {
      attr.mmap = attr.mmap2 = 1;
      if (kernel::EventFd(machine_.kernel, with_build_ids(attr), {})) attr = with_build_ids(attr);
    }
    // A task may get its name on one CPU, or in one cgroup, and run in another.
    const bool every_cpu =
        target_.counts_cpus() || (sideband && plan_.has(Sampler::Purpose::auxiliary));
    plan_.samplers.push_back({purpose, {.name = "dummy:u", .encodings = {{attr}}}, every_cpu});
  }

  // With `stack_bytes`, even 0, they take call stacks.
  std::vector<Sampler> make_samplers(std::vector<events::Event> events,
                                     const attach::Target& target, Diagnostics& diagnostics,
                                     std::optional<std::uint32_t> stack_bytes = {}) {
    std::vector<events::EventGroup> groups;
    for (events::Event& event : events) {
      if (stack_bytes) choose_profile_rate(event, *stack_bytes != 0);
      make_sampling(event);
      if (stack_bytes) add_stacks(event, *stack_bytes);
      groups.emplace_back().members.push_back(std::move(event));
    }
    attach::ProbedEvents probed =
        attach::probe(machine_, std::move(groups), target, plan_.core_types);
    add_unique(diagnostics, probed.diagnostics);
    plan_.warm.push_back(std::move(probed.warm));

    std::vector<Sampler> samplers;
    for (attach::PlannedEvent& planned : probed.events) {
      std::string format = format_of(planned.event);
      samplers.push_back({.event = std::move(planned.event),
                          .unsupported = std::move(planned.reason),
                          .format = std::move(format)});
    }
    return samplers;
  }

  // A frequency suits only events that come steadily, and the kernel's own come in bursts.
  static void choose_profile_rate(events::Event& event, bool copies_stacks) {
    if (event.encodings.empty()) return;
    const perf_event_attr& attr = event.encodings.front().attr;
    const bool clock = attr.type == PERF_TYPE_SOFTWARE && attr.config <= PERF_COUNT_SW_TASK_CLOCK;
    if (clock && event.period != 0) event.period = std::max(event.period, kShortestClockPeriod);
    if (event.period != 0 || event.frequency != 0) return;
    if (!clock && !events::is_core_pmu(event.encodings.front().kind) && attr.type < PERF_TYPE_MAX) {
      event.period = 1;
    } else if (copies_stacks) {
      event.frequency = kStackCopyFrequency;
    }
  }

  static void add_stacks(events::Event& event, std::uint32_t stack_bytes) {
    for (events::Encoding& encoding : event.encodings) {
      perf_event_attr& attr = encoding.attr;
      attr.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN;
      // Newer kernels ask for privilege otherwise.
      attr.exclude_callchain_kernel = attr.exclude_kernel;
      if (stack_bytes == 0) continue;
      attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
      attr.exclude_callchain_user = 1;
      attr.sample_regs_user = symbols::kUnwindRegisters;
      attr.sample_stack_user = stack_bytes;
    }
  }

  void make_sampling(events::Event& event) {
    if (event.tool) {
      throw Error(fmt::format("cannot sample {}: it is a tool event, which only -e can measure",
                              quote(event.name)));
    }
    event.role = Role::other;  // Rules out the fallback to rusage, which has no samples.
    if (event.encodings.empty()) return;
    if (event.encodings.front().kind == events::PmuKind::uncore) {
      event.encodings.clear();
      event.unavailable = "its PMU counts a whole package, and takes no samples";
      return;
    }
    const perf_event_attr& first = event.encodings.front().attr;
    const bool tracepoint = first.type == PERF_TYPE_TRACEPOINT;
    if (tracepoint && event.tracepoint.empty()) event.tracepoint = tracepoint_with_id(first.config);
    choose_rate(event, tracepoint || first.type == PERF_TYPE_BREAKPOINT);
    if (tracepoint && event.tracepoint.starts_with("sched:sched_stat_")) event.unit = "ns";
    for (events::Encoding& encoding : event.encodings) {
      perf_event_attr& attr = encoding.attr;
      attr = with_record_layout(attr, plan_.counts_losses);
      attr.freq = event.frequency != 0;
      attr.sample_period = std::max(event.frequency, event.period);
      attr.sample_type |= tracepoint ? PERF_SAMPLE_RAW : PERF_SAMPLE_IP;
      // With this, the kernel samples every hit of a software event whatever the period. Without
      // it, a hit that counts many nanoseconds is that many samples, and is throttled.
      if (event.period <= 1) attr.sample_type |= PERF_SAMPLE_PERIOD;
    }
  }

  void choose_rate(events::Event& event, bool every_hit) {
    if (event.period != 0) return;
    if (event.frequency == 0 && every_hit) {
      event.period = 1;
      return;
    }
    const std::uint64_t wanted = event.frequency != 0 ? event.frequency : kDefaultFrequency;
    const auto limit =
        read_integer(machine_.roots.procfs + "/sys/kernel/perf_event_max_sample_rate");
    event.frequency = limit > 0 ? std::min<std::uint64_t>(wanted, *limit) : wanted;
    if (event.frequency == wanted) return;
    plan_.diagnostics.push_back(kSampleRateLowered({event.name}, event.frequency, wanted));
  }

  std::string tracepoint_with_id(std::uint64_t id) {
    for (events::Tracepoint& tracepoint : tracefs_.match("*", "*").found) {
      if (tracepoint.id == id) return std::move(tracepoint.name);
    }
    return "";
  }

  std::string format_of(const events::Event& event) {
    std::string folder = event.tracepoint;
    if (folder.empty()) return "";
    std::ranges::replace(folder, ':', '/');
    plan_.tracefs = tracefs_.location().path;
    return read_file(fmt::format("{}/events/{}/format", plan_.tracefs, folder)).value_or("");
  }

  const kernel::Machine& machine_;
  const attach::Target& target_;
  events::Tracefs tracefs_;
  SamplingPlan plan_;
};

std::string describe_sampler(const Sampler& sampler) {
  const events::Event& event = sampler.event;
  if (!sampler.unsupported.empty()) return "not supported: " + sampler.unsupported;
  std::string text = "every hit";
  if (sampler.purpose == Sampler::Purpose::sideband) text = "names, forks and exits";
  if (sampler.purpose == Sampler::Purpose::switches) text = "context switches";
  if (event.period > 1) text = fmt::format("period={}", event.period);
  if (event.frequency != 0) text = fmt::format("freq={}", event.frequency);
  if (sampler.profiled) text += ", with call stacks";
  if (!event.filter.empty()) text += " filter=" + quote(event.filter);
  return text + (sampler.every_cpu ? ", on every CPU" : "");
}

}  // namespace

std::optional<std::string> SamplingPlan::why_absent(std::string_view prefix) const {
  const auto matches = [&](const Sampler& sampler) {
    return sampler.purpose == Sampler::Purpose::auxiliary && sampler.event.name.starts_with(prefix);
  };
  if (std::ranges::any_of(samplers, matches)) return std::nullopt;
  const auto failed = std::ranges::find_if(absent, matches);
  return failed != absent.end() ? failed->unsupported : "";
}

bool SamplingPlan::has(Sampler::Purpose purpose) const {
  return std::ranges::find(samplers, purpose, &Sampler::purpose) != samplers.end();
}

perf_event_attr with_record_layout(perf_event_attr attr, bool counts_losses) {
  attr.disabled = 1;
  attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
  attr.sample_id_all = 1;
  attr.use_clockid = 1;
  attr.clockid = CLOCK_MONOTONIC;
  attr.read_format = kernel::kFormatTimes | PERF_FORMAT_ID | (counts_losses ? kFormatLost : 0);
  return attr;
}

SamplingPlan plan_sampling(const kernel::Machine& machine, SamplingRequest request,
                           const attach::Target& target) {
  return SamplingPlanner(machine, target).plan(std::move(request));
}

std::string explain_sampling(const SamplingPlan& plan) {
  std::string text = "samplers, outside the kernel groups, with one ring for each CPU\n";
  for (const auto* samplers : {&plan.samplers, &plan.absent}) {
    for (const Sampler& sampler : *samplers) {
      text += fmt::format("  sample {:<32} {}\n", printable(sampler.event.name),
                          describe_sampler(sampler));
    }
  }
  for (const Diagnostic& diagnostic : plan.diagnostics)
    text += fmt::format("  {}\n", diagnostic.message());
  return text;
}

}  // namespace forge_stat::capture
