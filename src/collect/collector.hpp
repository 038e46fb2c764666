#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/focus.hpp"
#include "attach/target.hpp"
#include "collect/ledger.hpp"
#include "collect/programs.hpp"
#include "result/diagnostic.hpp"

namespace forge_stat::collect {

struct CollectorOptions {
  bool sched = false;
  bool syscalls = false;
  bool intervals = false;
  std::size_t map_bytes = 0;  // A power of two, or 0 for the default.
  std::vector<std::string> cgroups;
};

// Gives the reports of --sched and --syscalls from sums that BPF programs keep in the kernel. All
// runs add up in one report. Everything here throws Error.
class Collector {
 public:
  // The message of its Error says why BPF cannot be used.
  Collector(const Roots& roots, const attach::Target& target, CollectorOptions options);

  void begin_run() { programs_.order(ORDER_NEW_RUN); }
  // Names the tasks of a run. With `on_exec`, their system calls count from their next exec.
  void follow(const analysis::Focus& focus, bool on_exec);
  void start();
  void stop();

  // When this is readable, call drain().
  [[nodiscard]] int fd() const { return programs_.bell(); }
  void drain() { drain(ORDER_SETTLE); }
  // Also takes in the tasks that are still alive. The reports go up to the last of these.
  void read_everything();

  Sections interval(std::uint64_t time_ns);
  // How many updates and events have been lost so far.
  [[nodiscard]] std::uint64_t lost() const;
  Sections finish(Diagnostics& diagnostics);

  [[nodiscard]] const CollectorOptions& options() const { return options_; }

 private:
  void drain(bpf_order on_each_cpu);
  void take_ended();
  [[nodiscard]] Diagnostics losses() const;

  CollectorOptions options_;
  std::map<std::uint64_t, bpf_choice> places_;  // The CPUs and cgroups among the targets.
  Programs programs_;
  Ledger ledger_;
  analysis::Focus focus_;
  bool is_open_ = false;
};

}  // namespace forge_stat::collect
