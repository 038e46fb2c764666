#pragma once

#include <string>
#include <utility>
#include <vector>

#include "count/diagnosis.hpp"
#include "count/plan.hpp"

namespace forge_stat::impl {

// The first step of planning: opens each event alone to settle its source and its attrs.
class Prober {
 public:
  Prober(const Machine& machine, const Target& target, Plan& plan)
      : machine_(machine), target_(target), plan_(plan), diagnosis_(machine) {}

  void probe_all();

 private:
  struct Outcome {
    int error = 0;
    bool user_only = false;
  };

  void probe(std::size_t index);
  Outcome probe_encoding(std::size_t index, Encoding& encoding);
  Outcome open_with_fallbacks(const Event& event, Encoding& encoding, int group_fd);
  [[nodiscard]] Site site_for(const Encoding& encoding) const;
  void record_failure(PlannedEvent& planned, const Encoding& encoding, Outcome outcome);
  void settle_user_only(PlannedEvent& planned);
  void fall_back_to_rusage(PlannedEvent& planned);

  // Events with the same diagnostic share one, which names them all.
  void diagnose(const Event& event, Diagnostic unnamed);

  const Machine& machine_;
  const Target& target_;
  Plan& plan_;
  Diagnosis diagnosis_;
};

}  // namespace forge_stat::impl
