#include "check/survey.hpp"

#include <algorithm>
#include <cerrno>

#include "api/factory.hpp"
#include "attach/failure_explainer.hpp"
#include "attach/probe.hpp"
#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "check/rule_support.hpp"
#include "events/pmu.hpp"
#include "events/resolver.hpp"
#include "events/tracefs.hpp"
#include "kernel/topology.hpp"
#include "kernel/user_read.hpp"
#include "tables/tables.hpp"

namespace forge_stat::check {
namespace {

using attach::Access;

constexpr std::string_view kGetAPmu =
    "use bare metal, or have the hypervisor pass its PMU on (QEMU: -cpu host,pmu=on)";

MachineFact have(std::string id, std::string detail) {
  return {std::move(id), true, std::move(detail)};
}

MachineFact lack(std::string id, std::string detail, std::string_view remedy) {
  return {std::move(id), false, std::move(detail), std::string(remedy)};
}

// The other layers explain a problem as "CAUSE; REMEDY", if they know of a remedy.
MachineFact lack_because(std::string id, const std::string& problem,
                         std::string_view usual_remedy) {
  const std::size_t end = problem.find("; ");
  if (end == std::string::npos) return lack(std::move(id), problem, usual_remedy);
  return lack(std::move(id), problem.substr(0, end), problem.substr(end + 2));
}

class FactFinder {
 public:
  FactFinder(const kernel::Machine& machine, Harness& harness)
      : machine_(machine), harness_(harness), explainer_(machine), pmus_(machine.roots) {}

  std::vector<MachineFact> facts() {
    const CpuSet cpus = kernel::online_cpus(machine_.roots);
    std::vector<MachineFact> all{
        {"kernel", {}, read_trimmed(sysctl("osrelease")).value_or("unknown")},
        {"cpu", {}, fmt::format("{}, {} online", kernel::cpu_model(machine_.roots), cpus.size())},
        pmu_names(),
        paranoid(),
        access("user-mode", Access::user_mode, {}, "your own processes, in user mode"),
        access("kernel-mode", Access::kernel_mode, {}, "the kernel's work for your processes"),
        access("whole-cpus", Access::cpus, {-1, cpus.front()},
               "everything on a CPU or in a cgroup"),
    };
    if (pmus_.is_hybrid()) {
      for (const events::Pmu* pmu : pmus_.cores()) all.push_back(counters(pmu));
    } else {
      all.push_back(counters(nullptr));
    }
    all.push_back(user_space_reads(all.back().available == true || pmus_.is_hybrid()));
    all.push_back(vendor_tables());
    all.push_back(tracefs());
    all.push_back(background_release());
    return all;
  }

 private:
  [[nodiscard]] std::string sysctl(std::string_view name) const {
    return fmt::format("{}/sys/kernel/{}", machine_.roots.procfs, name);
  }

  MachineFact pmu_names() {
    std::vector<std::string> names;
    for (const events::Pmu& pmu : pmus_.all()) names.push_back(pmu.name);
    return {"pmus", {}, names.empty() ? "sysfs shows none" : join(names, ", ")};
  }

  [[nodiscard]] MachineFact paranoid() const {
    const auto level = read_integer(sysctl("perf_event_paranoid"));
    const std::string shown = level ? fmt::format("{}", *level) : "unknown";
    return {"paranoid", {}, "perf_event_paranoid is " + shown, "", level};
  }

  MachineFact access(std::string id, Access needed, const kernel::Location& location,
                     std::string_view what) {
    events::Encoding dummy{kernel::dummy_attr()};
    if (needed != Access::user_mode) dummy.attr = with_kernel(dummy.attr);
    const int error = kernel::EventFd(machine_.kernel, dummy.attr, location).error();
    if (error == 0) return have(std::move(id), fmt::format("you may count {}", what));
    return lack_because(
        std::move(id), explainer_.explain(error, dummy, needed),
        error == ENOSYS ? "boot a kernel that has it" : "run as root, outside any sandbox");
  }

  // `type` is one type of core on a hybrid machine, and otherwise null.
  MachineFact counters(const events::Pmu* type) {
    std::string id = type != nullptr ? "counters/" + type->name : "counters";
    // With the fallbacks of a run, or we might find no counters where a run finds some.
    std::vector<events::EventGroup> wanted =
        events::Resolver(machine_.roots, {.cpu_type = type != nullptr ? type->name : ""})
            .resolve("instructions:u,cycles:u");
    const attach::ProbedEvents probed =
        attach::probe(machine_, std::move(wanted), attach::Target());
    const auto attr = [&](std::size_t index) -> std::optional<perf_event_attr> {
      if (probed.events[index].source != attach::Source::kernel) return std::nullopt;
      perf_event_attr opened = probed.events[index].event.encodings.front().attr;
      opened.read_format = kernel::kFormatTimes;
      return opened;
    };
    const auto instructions = attr(0);
    if (!instructions) {
      const attach::PlannedEvent& failed = probed.events[0];
      const bool no_pmu = !failed.refused && pmus_.cores().empty();
      return lack_because(std::move(id), failed.reason,
                          no_pmu ? kGetAPmu : "see user-mode, or stop other profilers");
    }

    const CpuSet home = machine_.kernel.affinity();
    if (type != nullptr && machine_.kernel.set_affinity(type->cpus) != 0) {
      return lack(std::move(id), "not measured: none of its CPUs is online and open to us",
                  "run this where it may use one of them");
    }
    MachineFact fact = measure_counters(std::move(id), *instructions, attr(1));
    machine_.kernel.set_affinity(home);
    if (type != nullptr) fact.detail += fmt::format(" (CPUs {})", type->cpus.to_string());
    return fact;
  }

  MachineFact measure_counters(std::string id, const perf_event_attr& instructions,
                               const std::optional<perf_event_attr>& cycles) {
    const RuleContext context(machine_.kernel, harness_);
    try {
      const std::size_t plain = largest_group(context, instructions, instructions);
      if (plain == 0) {
        return lack(std::move(id), "no hardware counter is free, or none counts",
                    "stop other profilers, and run `sudo sysctl kernel.nmi_watchdog=0`");
      }
      std::string detail = fmt::format("{} hardware events fit in a group", plain);
      if (cycles && largest_group(context, *cycles, instructions) > plain) {
        detail += ", and cycles besides";
      }
      return {std::move(id), true, std::move(detail), "", static_cast<std::int64_t>(plain)};
    } catch (const RuleAborted& aborted) {
      return lack(std::move(id), "not measured: " + aborted.verdict.seen,
                  "see the rules oversized-group and full-group");
    }
  }

  [[nodiscard]] bool library_reads_in_user_space() const {
    try {
      return impl::Factory::open(machine_, "instructions:u").reads_in_user_space();
    } catch (const Error&) {
      return false;  // It may count nothing, which the facts before this one explain.
    }
  }

  MachineFact user_space_reads(bool has_counters) {
    const std::string id = "user-space-reads";
    if (!has_counters) return lack(id, "there is no hardware counter to read", "see counters");
    if (library_reads_in_user_space()) {
      return have(id, "the library reads hardware counters without a system call");
    }
    if (!kernel::ThisCpu::kHasUserReads) {
      return lack(id, "the library has none for this architecture", "use x86-64 or arm64");
    }
    if (read_integer(sysctl("perf_user_access")) == 0) {
      return lack(id, "perf_user_access is 0", "run `sudo sysctl kernel.perf_user_access=1`");
    }
    for (const events::Pmu* pmu : pmus_.cores()) {
      if (read_integer(pmu->path + "/rdpmc") != 0) continue;
      return lack(id, "rdpmc is switched off",
                  fmt::format("run `echo 1 | sudo tee {}/rdpmc`", pmu->path));
    }
    return lack(id, "the kernel offers user space no counter, or no clock to go with it",
                "see the rule user-reads; on x86-64 the kernel's clock must be a stable TSC");
  }

  // Each table is read in full, so that damage shows here and not in the middle of some work.
  MachineFact vendor_tables() {
    constexpr std::string_view kRepair = "import the tables again";
    tables::Tables installed(machine_.roots);
    std::vector<CpuSet> types;
    for (const events::Pmu* core : pmus_.cores()) {
      if (!core->is_offline()) types.push_back(core->cpus);
    }
    if (types.empty()) types.emplace_back();
    std::vector<std::string> found;
    try {
      for (const CpuSet& cpus : types) {
        const tables::ModelTable* model = installed.model(cpus);
        if (model == nullptr) return lack_because("tables", installed.why_no_model(cpus), kRepair);
        const std::string detail = printable(
            fmt::format("{} {} in {} matches {}, with {} events and {} metrics", model->row.folder,
                        model->row.version, model->root, installed.cpu(cpus).text,
                        model->table.events().size(), model->table.metrics().size()));
        if (std::ranges::count(found, detail) == 0) found.push_back(detail);
      }
    } catch (const Error& error) {
      return lack("tables", error.what(), kRepair);
    }
    return have("tables", join(found, "; "));
  }

  [[nodiscard]] MachineFact tracefs() const {
    const events::TracefsLocation location = events::locate_tracefs(machine_.roots);
    if (location.path.empty()) return lack_because("tracefs", location.problem, "mount it again");
    return have("tracefs", "tracepoints are listed in " + location.path);
  }

  MachineFact background_release() {
    const std::string id = "background-release";
    const int error = harness_.background_release_error();
    if (error == 0) return have(id, "io_uring releases tracepoints after a run has ended");
    if (error == ECANCELED) {
      return lack(id,
                  "a seccomp filter could kill us for trying io_uring, so a run waits for each "
                  "tracepoint's release",
                  "run without the seccomp filter");
    }
    std::string_view remedy = "allow io_uring in the security module's policy";
    if (read_integer(sysctl("io_uring_disabled")).value_or(0) != 0) {
      remedy = "run `sudo sysctl kernel.io_uring_disabled=0`";
    } else if (error == ENOSYS) {
      remedy = "boot a kernel with CONFIG_IO_URING";
    } else if (error == ENOMEM) {
      remedy = "raise `ulimit -l`";
    }
    return lack(id,
                fmt::format("io_uring gives {}, so a run waits for each tracepoint's release",
                            errno_name(error)),
                remedy);
  }

  const kernel::Machine& machine_;
  Harness& harness_;
  attach::FailureExplainer explainer_;
  events::Pmus pmus_;
};

}  // namespace

std::vector<MachineFact> survey(const kernel::Machine& machine, Harness& harness) {
  return FactFinder(machine, harness).facts();
}

}  // namespace forge_stat::check
