#include "attach/failure_explainer.hpp"

#include <unistd.h>

#include <cerrno>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "kernel/procfs.hpp"
#include "kernel/topology.hpp"

namespace forge_stat::attach {

std::string FailureExplainer::explain(int error, const events::Encoding& encoding, Access needed) {
  if (kernel::is_permission_error(error) || error == ENOSYS) return explain_refusal(error, needed);
  const bool breakpoint = encoding.attr.type == PERF_TYPE_BREAKPOINT;
  const bool on_cores = events::is_core_pmu(encoding.kind);
  if (on_cores && !missing_pmu().empty()) return missing_pmu();
  if (breakpoint && error == ENOSPC) return "all the CPU's breakpoint registers are in use";
  if (breakpoint) return "the CPU cannot watch this address, length and kind of access";
  if (error == EBUSY) return "another program has the PMU to itself";
  if (encoding.attr.precise_ip > 0) return "the PMU refuses the modifier p on this event";
  if (error == ENOENT || error == ENODEV || error == ENXIO) {
    return on_cores ? "this CPU has no such event" : "this kernel has no such event";
  }

  if (encoding.attr.exclude_idle != 0)
    return "the PMU refuses the modifier I, which has no effect on a count anyway";
  if (encoding.topdown == events::TopdownPart::fraction)
    return "the kernel allows no sampling, cmask, edge or inv on a topdown event";
  if (!on_cores && (encoding.attr.exclude_kernel != 0 || encoding.attr.exclude_user != 0)) {
    return "its PMU cannot tell user mode from kernel mode: drop the modifier";
  }
  return fmt::format("the PMU rejects the event or one of its modifiers ({})", errno_name(error));
}

const std::string& FailureExplainer::why_user_only() {
  if (why_user_only_.empty()) why_user_only_ = explain_refusal(EACCES, Access::kernel_mode);
  return why_user_only_;
}

const std::string& FailureExplainer::missing_pmu() {
  if (missing_pmu_) return *missing_pmu_;
  perf_event_attr cycles = kernel::dummy_attr();
  cycles.type = PERF_TYPE_HARDWARE;
  cycles.config = PERF_COUNT_HW_CPU_CYCLES;
  missing_pmu_.emplace();
  if (kernel::EventFd(machine_.kernel, cycles, {}).error() == ENOENT) {
    *missing_pmu_ = kernel::is_virtual_machine(machine_.roots)
                        ? "this virtual machine exposes no PMU"
                        : "this machine exposes no PMU, or the kernel has no driver for it";
  }
  return *missing_pmu_;
}

std::string FailureExplainer::explain_refusal(int error, Access needed) {
  const auto paranoid = read_integer(machine_.roots.procfs + "/sys/kernel/perf_event_paranoid");
  const int allowing = static_cast<int>(needed);
  const bool too_paranoid = error == EACCES && paranoid && *paranoid > allowing;
  // Above level 2 the kernel itself refuses before it looks at the arguments, as a filter would.
  if (!(too_paranoid && *paranoid > 2) && blocked_by_seccomp(error)) {
    return "a seccomp filter blocks perf_event_open; in a container, allow that call or add "
           "CAP_PERFMON (docker run --cap-add PERFMON)";
  }
  if (too_paranoid) {
    constexpr const char* kAccessNames[] = {"counting whole CPUs", "counting in kernel mode",
                                            "all counting"};  // Indexed by Access.
    return fmt::format(
        "perf_event_paranoid is {}, which forbids {} without privilege; to allow it, run "
        "`sudo sysctl kernel.perf_event_paranoid={}` or {}",
        *paranoid, kAccessNames[allowing], allowing,
        // Debian's levels above 2 give way only to CAP_SYS_ADMIN.
        *paranoid > 2 ? "become root" : "grant CAP_PERFMON");
  }
  if (error == ENOSYS) return "this kernel was built without CONFIG_PERF_EVENTS";
  return fmt::format(
      "the kernel forbids it ({}): it needs CAP_SYS_ADMIN, or lockdown or a security module is in "
      "the way",
      errno_name(error));
}

// The kernel would reject these arguments as invalid. A filter answers before it sees them.
bool FailureExplainer::blocked_by_seccomp(int error) {
  const auto mode = kernel::Procfs(machine_.roots.procfs).status(getpid(), "Seccomp");
  if (mode && *mode == 0U) return false;
  perf_event_attr invalid = kernel::dummy_attr();
  invalid.read_format = ~std::uint64_t{0};
  return kernel::EventFd(machine_.kernel, invalid, {}).error() == error;
}

}  // namespace forge_stat::attach
