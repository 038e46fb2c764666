#include "base/cpu_set.hpp"

#include <algorithm>
#include <iterator>

#include "base/file.hpp"
#include "base/text.hpp"

namespace forge_stat::inline base {

CpuSet::CpuSet(std::vector<int> cpus) : cpus_(std::move(cpus)) {
  std::ranges::sort(cpus_);
  cpus_.erase(std::unique(cpus_.begin(), cpus_.end()), cpus_.end());
}

std::optional<CpuSet> CpuSet::parse(std::string_view text) {
  if (trim(text).empty()) return CpuSet();
  std::vector<bool> listed;
  for (const std::string_view range : split(text, ',')) {
    const auto ends = split(range, '-');
    const auto first = parse_unsigned(trim(ends.front()));
    const auto last = parse_unsigned(trim(ends.back()));
    if (ends.size() > 2 || !first || !last || *first > *last || *last > kMaxCpu) {
      return std::nullopt;
    }
    listed.resize(std::max<std::size_t>(listed.size(), *last + 1));
    std::fill_n(listed.begin() + static_cast<long>(*first), *last - *first + 1, true);
  }
  CpuSet set;
  for (std::size_t cpu = 0; cpu < listed.size(); ++cpu) {
    if (listed[cpu]) set.cpus_.push_back(static_cast<int>(cpu));
  }
  return set;
}

std::optional<CpuSet> CpuSet::read(const std::string& path) {
  const auto text = read_if_present(path);
  return text ? parse(*text) : std::nullopt;
}

bool CpuSet::contains(int cpu) const { return std::binary_search(begin(), end(), cpu); }

CpuSet CpuSet::intersect(const CpuSet& other) const {
  CpuSet both;
  std::set_intersection(begin(), end(), other.begin(), other.end(), std::back_inserter(both.cpus_));
  return both;
}

std::string CpuSet::to_string() const { return join_ranges(cpus_, ","); }

}  // namespace forge_stat::inline base
