#include "tables/cpu_id.hpp"

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

#include <algorithm>
#include <cstring>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "tables/pattern.hpp"
#include "tables/place.hpp"

namespace forge_stat::tables {
namespace {

constexpr std::uint64_t kVariantAndRevision = 0xf0000f;

std::string x86_text(std::string_view vendor, std::uint64_t family, std::uint64_t model,
                     std::uint64_t stepping) {
  return fmt::format("{}-{}-{:X}-{:X}", vendor, family, model, stepping);
}

// /proc/cpuinfo says the same, but takes milliseconds on a large machine.
std::string from_cpuid_instruction() {
#if defined(__x86_64__) || defined(__i386__)
  std::array<unsigned, 3> name{};
  unsigned version = 0;
  [[maybe_unused]] std::array<unsigned, 3> unused{};
  __cpuid(0, version, name[0], name[2], name[1]);
  __cpuid(1, version, unused[0], unused[1], unused[2]);
  std::string vendor(sizeof name, ' ');
  std::memcpy(vendor.data(), name.data(), sizeof name);
  unsigned family = version >> 8 & 0xf;
  unsigned model = version >> 4 & 0xf;
  if (family == 0xf) family += version >> 20 & 0xff;
  if (family >= 6) model |= (version >> 16 & 0xf) << 4;
  return x86_text(vendor, family, model, version & 0xf);
#else
  return "";
#endif
}

std::string from_midr(const Roots& roots, const CpuSet& cpus) {
  const std::string folder = roots.sysfs + "/devices/system/cpu/";
  for (const int cpu : cpus.empty() ? CpuSet::read(folder + "online").value_or(CpuSet()) : cpus) {
    auto text = read_trimmed(fmt::format("{}cpu{}/regs/identification/midr_el1", folder, cpu));
    if (text) return std::move(*text);
  }
  return "";
}

std::string from_cpuinfo(const Roots& roots) {
  const std::string text = read_file(roots.procfs + "/cpuinfo").value_or("");
  const auto lines = split(text, '\n');
  const auto field = [&](std::string_view key) {
    for (const std::string_view line : lines) {
      const std::size_t colon = line.find(':');
      if (colon != line.npos && trim(line.substr(0, colon)) == key) {
        return trim(line.substr(colon + 1));
      }
    }
    return std::string_view();
  };
  const auto family = parse_unsigned(field("cpu family"));
  const auto model = parse_unsigned(field("model"));
  if (!family || !model) return "";
  return x86_text(field("vendor_id"), *family, *model,
                  parse_unsigned(field("stepping")).value_or(0));
}

// A row that has no part for the stepping stands for every stepping. The dashes of a range such as
// [0-9] count too, as they do in perf, for which the rows are written.
bool x86_matches(std::string_view id, std::string_view pattern) {
  const bool has_stepping = std::ranges::count(id, '-') == 3;
  if (std::ranges::count(pattern, '-') == 3) return has_stepping && matches_wholly(pattern, id);
  return matches_wholly(pattern, has_stepping ? id.substr(0, id.rfind('-')) : id);
}

// A row stands for its own revision of a part and all later ones.
bool arm64_matches(std::uint64_t midr, std::string_view pattern) {
  const auto row = pattern.starts_with("0x") ? parse_unsigned(pattern, 0) : std::nullopt;
  if (!row) throw Error(excerpt(pattern) + " is not a MIDR in hexadecimal");
  return (midr & ~kVariantAndRevision) == (*row & ~kVariantAndRevision) &&
         (midr & kVariantAndRevision) >= (*row & kVariantAndRevision);
}

}  // namespace

std::string_view to_string(Architecture architecture) {
  return std::array{"other", "x86", "arm64"}[static_cast<std::size_t>(architecture)];
}

CpuId CpuId::parse(std::string_view text) {
  CpuId id{.text = std::string(text)};
  if (const auto midr = text.starts_with("0x") ? parse_unsigned(text, 0) : std::nullopt) {
    id.architecture = Architecture::arm64;
    id.midr = *midr;
    return id;
  }
  const auto parts = split(text, '-');
  if (parts.size() != 3 && parts.size() != 4) return id;
  const auto family = parse_unsigned(parts[1]);
  const auto model = parse_unsigned(parts[2], 16);
  if (!family || !model || *family > 0xffff || *model > 0xffff) return id;
  id.architecture = Architecture::x86;
  id.vendor = parts[0];
  id.family = static_cast<unsigned>(*family);
  id.model = static_cast<unsigned>(*model);
  return id;
}

bool CpuId::matches(std::string_view pattern) const {
  if (architecture == Architecture::arm64) return arm64_matches(midr, pattern);
  return architecture == Architecture::x86 && x86_matches(text, pattern);
}

CpuId identify_cpu(const Roots& roots, const CpuSet& cpus) {
  std::string text(environment_value("PERF_CPUID"));
  const bool is_this_machine = roots.procfs == Roots().procfs;
  if (text.empty() && is_this_machine) text = from_cpuid_instruction();
  if (text.empty()) text = from_midr(roots, cpus);
  if (text.empty() && !is_this_machine) text = from_cpuinfo(roots);
  return CpuId::parse(text);
}

}  // namespace forge_stat::tables
