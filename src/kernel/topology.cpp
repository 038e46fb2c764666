#include "kernel/topology.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace forge_stat::kernel {
namespace {

std::string cpu_folder(const Roots& roots, int cpu) {
  return fmt::format("{}/devices/system/cpu/cpu{}", roots.sysfs, cpu);
}

std::string cpuinfo_value(std::string_view cpuinfo, std::string_view key) {
  for (const std::string_view line : split(cpuinfo, '\n')) {
    const std::size_t colon = line.find(':');
    if (colon != std::string_view::npos && trim(line.substr(0, colon)) == key) {
      return std::string(trim(line.substr(colon + 1)));
    }
  }
  return "";
}

}  // namespace

CpuSet online_cpus(const Roots& roots) {
  const std::string path = roots.sysfs + "/devices/system/cpu/online";
  const auto cpus = CpuSet::read(path);
  if (!cpus || cpus->empty()) throw Error("cannot read the online CPUs from " + path);
  return *cpus;
}

CpuPosition position_of(const Roots& roots, int cpu) {
  const auto id = [folder = cpu_folder(roots, cpu) + "/topology/"](const char* name) {
    return std::max(0, static_cast<int>(read_integer_if_present(folder + name).value_or(0)));
  };
  return {id("physical_package_id"), id("die_id"), id("cluster_id"), id("core_id")};
}

int node_of(const Roots& roots, int cpu) {
  for (const std::string_view name : list_folder_or_empty(cpu_folder(roots, cpu))) {
    const auto node = name.starts_with("node") ? parse_unsigned(name.substr(4)) : std::nullopt;
    if (node) return static_cast<int>(*node);
  }
  return 0;
}

Cache cache_of(const Roots& roots, int cpu, int level) {
  const std::string caches = cpu_folder(roots, cpu) + "/cache/";
  Cache best;
  for (const std::string& name : list_folder_or_empty(caches)) {
    const auto its_level = read_integer_if_present(caches + name + "/level");
    const auto sharers = CpuSet::read(caches + name + "/shared_cpu_list");
    if (!its_level || !sharers || sharers->empty()) continue;
    if (level == 0 ? *its_level > best.level : *its_level == level) {
      best = {static_cast<int>(*its_level), sharers->front()};  // perf's id: its first CPU.
    }
  }
  if (best.level == 0) {
    throw Error(fmt::format("sysfs describes no {}cache for CPU {}",
                            level == 0 ? "" : fmt::format("level {} ", level), cpu));
  }
  return best;
}

std::string cpu_model(const Roots& roots) {
  const std::string cpuinfo = read_file(roots.procfs + "/cpuinfo").value_or("");
  if (std::string name = cpuinfo_value(cpuinfo, "model name"); !name.empty()) return name;
  const std::string part = cpuinfo_value(cpuinfo, "CPU part");
  if (part.empty()) return "unknown";
  return fmt::format("implementer {} part {}", cpuinfo_value(cpuinfo, "CPU implementer"), part);
}

bool is_virtual_machine(const Roots& roots) {
  const auto virtio = list_folder(roots.sysfs + "/bus/virtio/devices");
  if (virtio && !virtio->empty()) return true;
  if (file_exists(roots.sysfs + "/hypervisor/type")) return true;
#if defined(__x86_64__)
  constexpr unsigned kHypervisorBit = 1U << 31;
  unsigned unused = 0;
  unsigned features = 0;
  return __get_cpuid(1, &unused, &unused, &features, &unused) != 0 &&
         (features & kHypervisorBit) != 0;
#else
  return false;
#endif
}

}  // namespace forge_stat::kernel
