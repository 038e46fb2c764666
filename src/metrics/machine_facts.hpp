#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "attach/target.hpp"
#include "events/resolver.hpp"

namespace forge_stat::metrics {

// What a metric depends on besides its counts. Nothing is read before it is asked for.
class MachineFacts {
 public:
  struct Choice {
    const attach::Target& target;
    std::string cpu_type;  // From --cputype.
    bool in_cgroups = false;
  };

  MachineFacts(const Roots& roots, events::Resolver& resolver, Choice choice)
      : roots_(roots), resolver_(resolver), choice_(std::move(choice)) {}

  [[nodiscard]] events::Resolver& resolver() const { return resolver_; }
  [[nodiscard]] const attach::Target& target() const { return choice_.target; }

  // The core PMUs that --cputype and -C leave.
  std::vector<const events::Pmu*> chosen_cores();

  bool smt_is_on();
  bool watchdog_is_on();
  // Whether every thread of each counted core is counted, whatever runs there.
  bool counts_whole_cores();

  // With their '#', and in lower case.
  static std::vector<std::string> literal_names();
  // Nothing if the machine does not tell. `core` may be null.
  std::optional<double> literal(const std::string& name, const events::Pmu* core);

 private:
  std::optional<double> read_literal(std::string_view name);

  const Roots& roots_;
  events::Resolver& resolver_;
  Choice choice_;
  std::map<std::string, std::optional<double>> literals_;
  std::optional<bool> watchdog_;
};

// How many operations an Arm core can start in a cycle, if its PMU says.
std::optional<double> slots_per_cycle(const events::Pmu& core);

}  // namespace forge_stat::metrics
