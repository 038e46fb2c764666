#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "base/fd.hpp"
#include "base/roots.hpp"
#include "collect/module/libbpf.hpp"
#include "result/check_findings.hpp"

namespace forge_stat::collect {

inline constexpr std::size_t kUsualMapBytes = std::size_t{4} << 20;

// The BPF programs, loaded and attached, and their maps. Only our descriptors hold them in the
// kernel, so they go when this process does, however it ends. Everything here throws Error.
class Programs {
 public:
  using TakeTask = std::function<void(const bpf_task&)>;
  using TakeSum = std::function<void(const bpf_sum_key&, const bpf_sum&)>;

  // The message of its Error is "CAUSE; REMEDY". `bytes` is a power of two, which scales the maps.
  Programs(const Roots& roots, bpf_settings settings, std::size_t bytes, std::size_t most_targets);
  Programs(const Programs&) = delete;
  Programs& operator=(const Programs&) = delete;

  void set_targets(const std::map<std::uint64_t, bpf_choice>& targets);
  // Gives the order, and then `on_each_cpu`. Afterwards no program acts on the earlier state.
  void order(bpf_order order, bpf_order on_each_cpu = ORDER_SETTLE);

  // Readable when a map is filling up.
  [[nodiscard]] int bell() const { return map("bell"); }
  void take_ended(const TakeTask& take);
  // Empties the map that the programs filled before the last ORDER_SWAP.
  void take_sums(const TakeSum& take);
  void read_tasks(const TakeTask& take) const;
  [[nodiscard]] bpf_globals globals() const;
  [[nodiscard]] std::vector<bpf_cpu> cpus() const;
  // How often the kernel skipped a program because it was running on that CPU already.
  [[nodiscard]] std::uint64_t skipped_runs() const;

 private:
  [[nodiscard]] int map(const char* name) const { return libbpf_.map_fd(object_.get(), name); }
  void load(const bpf_settings& settings, std::size_t bytes, std::size_t most_targets);
  template <typename Key, typename Value, typename Take>
  void read_all(const char* name, bool remove, const Take& take) const;

  const LibbpfModule& libbpf_;
  const Roots roots_;
  std::uint32_t cpus_ = 0;
  std::vector<const char*> names_;
  std::unique_ptr<bpf_object, void (*)(bpf_object*)> object_;
  std::unique_ptr<ring_buffer, void (*)(ring_buffer*)> rings_;
  const TakeTask* take_ended_ = nullptr;
  std::vector<Fd> links_;
  int control_ = -1;
};

// For `check`: whether the programs load here.
MachineFact bpf_fact(const Roots& roots);

}  // namespace forge_stat::collect
