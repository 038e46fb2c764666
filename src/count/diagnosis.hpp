#pragma once

#include <optional>
#include <string>

#include "count/machine.hpp"
#include "events/event.hpp"

namespace forge_stat::impl {

// Turns an errno from perf_event_open into the real cause, and the smallest remedy.
class Diagnosis {
 public:
  explicit Diagnosis(const Machine& machine) : machine_(machine) {}

  // What an event needs, as the highest perf_event_paranoid level that allows it.
  enum class Access : std::uint8_t { cpus = 0, kernel_mode = 1, user_mode = 2 };

  std::string explain(int error, const Encoding& encoding, Access needed);

  // Why counting the kernel's side of a task is not allowed.
  std::string why_user_only();

  // Nothing if the machine has a PMU for its cores.
  std::optional<std::string> missing_pmu();

 private:
  std::string explain_refusal(int error, Access needed);
  bool blocked_by_seccomp(int error);

  const Machine& machine_;
  std::optional<std::optional<std::string>> missing_pmu_;
};

}  // namespace forge_stat::impl
