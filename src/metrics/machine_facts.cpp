#include "metrics/machine_facts.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <algorithm>
#include <array>
#include <set>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "kernel/topology.hpp"

namespace forge_stat::metrics {
namespace {

std::optional<double> tsc_frequency(const Roots& roots) {
#if defined(__x86_64__)
  constexpr unsigned kTscLeaf = 0x15;
  unsigned denominator = 0;
  unsigned numerator = 0;
  unsigned crystal_hz = 0;
  unsigned unused = 0;
  if (roots.sysfs == Roots().sysfs &&
      __get_cpuid(kTscLeaf, &denominator, &numerator, &crystal_hz, &unused) != 0 &&
      denominator != 0 && numerator != 0 && crystal_hz != 0) {
    return static_cast<double>(crystal_hz) * numerator / denominator;
  }
#endif
  // Older Intel CPUs have it in their name: "... CPU @ 2.00GHz".
  const std::string model = kernel::cpu_model(roots);
  const std::size_t at = model.rfind('@');
  if (at == std::string::npos || !model.ends_with("GHz")) return std::nullopt;
  const auto ghz = parse_double(trim(model.substr(at + 1, model.size() - at - sizeof("GHz"))));
  return ghz ? std::optional(*ghz * 1e9) : std::nullopt;
}

// `depth` is 1 for packages, 2 for dies and 4 for cores.
double count_places(const Roots& roots, std::size_t depth) {
  std::set<std::array<int, 4>> places;
  for (const int cpu : kernel::online_cpus(roots)) {
    const kernel::CpuPosition at = kernel::position_of(roots, cpu);
    std::array place{at.socket, at.die, at.cluster, at.core};
    std::fill(place.begin() + depth, place.end(), 0);
    places.insert(place);
  }
  return static_cast<double>(places.size());
}

bool has_all_siblings(const Roots& roots, const CpuSet& cpus) {
  return cpus == kernel::online_cpus(roots) || std::ranges::all_of(cpus, [&](int cpu) {
           const auto siblings = CpuSet::read(fmt::format(
               "{}/devices/system/cpu/cpu{}/topology/thread_siblings_list", roots.sysfs, cpu));
           return siblings && siblings->intersect(cpus) == *siblings;
         });
}

}  // namespace

std::optional<double> slots_per_cycle(const events::Pmu& core) {
  const auto slots = parse_unsigned(read_if_present(core.path + "/caps/slots").value_or(""), 0);
  return slots > 0U ? std::optional(static_cast<double>(*slots)) : std::nullopt;
}

std::vector<const events::Pmu*> MachineFacts::chosen_cores() {
  std::vector<const events::Pmu*> cores = resolver_.pmus().cores();
  const std::string& type = choice_.cpu_type;
  std::erase_if(cores, [&](const events::Pmu* core) {
    if (core->kind != events::PmuKind::hybrid_core) return false;
    const bool named =
        type.empty() || type == "cpu" || core->name == type || core->name == "cpu_" + type;
    return !named || core->is_offline() ||
           (target().counts_cpus() && core->cpus.intersect(target().cpus).empty());
  });
  return cores;
}

bool MachineFacts::smt_is_on() { return literal("#smt_on", nullptr) > 0; }

bool MachineFacts::counts_whole_cores() { return literal("#core_wide", nullptr) > 0; }

bool MachineFacts::watchdog_is_on() {
  if (!watchdog_)
    watchdog_ = read_integer_if_present(roots_.procfs + "/sys/kernel/nmi_watchdog") > 0;
  return *watchdog_;
}

std::vector<std::string> MachineFacts::literal_names() {
  return {"#smt_on",   "#core_wide",       "#num_packages", "#num_dies",        "#num_cores",
          "#num_cpus", "#num_cpus_online", "#has_pmem",     "#system_tsc_freq", "#slots"};
}

std::optional<double> MachineFacts::literal(const std::string& name, const events::Pmu* core) {
  if (name == "#slots") {
    if (core != nullptr) return slots_per_cycle(*core);
    const std::vector<const events::Pmu*> cores = chosen_cores();
    return cores.size() == 1 ? slots_per_cycle(*cores.front()) : std::nullopt;
  }
  const auto known = literals_.find(name);
  if (known != literals_.end()) return known->second;
  const std::optional<double> value = read_literal(name);
  literals_.emplace(name, value);
  return value;
}

std::optional<double> MachineFacts::read_literal(std::string_view name) {
  const std::string cpus = roots_.sysfs + "/devices/system/cpu";
  const auto truth = [](bool holds) { return holds ? 1.0 : 0.0; };
  if (name == "#smt_on") return truth(read_integer_if_present(cpus + "/smt/active") > 0);
  if (name == "#core_wide") {
    return truth(target().counts_cpus() && !choice_.in_cgroups &&
                 (!smt_is_on() || has_all_siblings(roots_, target().cpus)));
  }
  if (name == "#num_packages") return count_places(roots_, 1);
  if (name == "#num_dies") return count_places(roots_, 2);
  if (name == "#num_cores") return count_places(roots_, 4);
  if (name == "#num_cpus" || name == "#num_cpus_online") {
    const auto listed = CpuSet::read(cpus + (name == "#num_cpus" ? "/present" : "/online"));
    return listed ? std::optional(static_cast<double>(listed->size())) : std::nullopt;
  }
  if (name == "#has_pmem") return truth(file_exists(roots_.sysfs + "/firmware/acpi/tables/NFIT"));
  return name == "#system_tsc_freq" ? tsc_frequency(roots_) : std::nullopt;
}

}  // namespace forge_stat::metrics
