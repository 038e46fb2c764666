#pragma once

#include <optional>
#include <string>

#include "events/event.hpp"
#include "kernel/machine.hpp"

namespace forge_stat::attach {

// What an event needs, as the highest perf_event_paranoid level that allows it.
enum class Access : std::uint8_t { cpus = 0, kernel_mode = 1, user_mode = 2 };

// Turns an errno from perf_event_open into the real cause, and the smallest remedy.
class FailureExplainer {
 public:
  explicit FailureExplainer(const kernel::Machine& machine) : machine_(machine) {}

  std::string explain(int error, const events::Encoding& encoding, Access needed);

  // Why a task may not be counted in kernel mode.
  const std::string& why_user_only();

 private:
  // Why the cores have no PMU. Empty if they have one.
  const std::string& missing_pmu();
  std::string explain_refusal(int error, Access needed);
  bool blocked_by_seccomp(int error);

  const kernel::Machine& machine_;
  // Many events share these answers, and finding one reads files.
  std::optional<std::string> missing_pmu_;
  std::string why_user_only_;
};

}  // namespace forge_stat::attach
