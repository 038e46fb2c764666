#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace forge_stat::inline base {

// CPU numbers, ascending and without repeats.
class CpuSet {
 public:
  static constexpr int kMaxCpu = 65535;

  CpuSet() = default;
  explicit CpuSet(std::vector<int> cpus);

  // Reads the kernel's list form, "0-3,8". Empty text is the empty set.
  static std::optional<CpuSet> parse(std::string_view text);
  // Throws Error if the file is there but cannot be read.
  static std::optional<CpuSet> read(const std::string& path);

  [[nodiscard]] bool contains(int cpu) const;
  [[nodiscard]] CpuSet intersect(const CpuSet& other) const;
  [[nodiscard]] std::string to_string() const;

  [[nodiscard]] bool empty() const { return cpus_.empty(); }
  [[nodiscard]] std::size_t size() const { return cpus_.size(); }
  [[nodiscard]] int front() const { return cpus_.front(); }
  [[nodiscard]] auto begin() const { return cpus_.begin(); }
  [[nodiscard]] auto end() const { return cpus_.end(); }
  bool operator==(const CpuSet&) const = default;

 private:
  std::vector<int> cpus_;
};

}  // namespace forge_stat::inline base
