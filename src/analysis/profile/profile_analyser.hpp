#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "analysis/analyser.hpp"
#include "analysis/profile/profile_report.hpp"
#include "analysis/profile/stack_table.hpp"
#include "analysis/profile/stack_walker.hpp"

namespace forge_stat::analysis {

struct ProfileOptions {
  std::vector<std::string> events;  // Lists, as typed.
  std::uint32_t stack_bytes = 0;    // 0 follows frame pointers.
  symbols::DebugFileOptions debug_files;
};

// Tells in which functions the sampled events happened. It keeps places while the samples come, and
// names them at the end.
class ProfileAnalyser final : public Analyser {
 public:
  explicit ProfileAnalyser(ProfileOptions options)
      : options_(std::move(options)), symbolizer_(map_, options_.debug_files) {}

  [[nodiscard]] bool needs_order() const override { return true; }
  [[nodiscard]] bool needs_details() const override { return true; }
  void add_needed_events(NeededEvents& events) const override;
  void expect_cpus(const CpuSet& cpus) override;
  void require_all_found() const override;

  bool declare(const trace::EventType& event) override;
  void take(const trace::Record& record) override;
  void take_mapping(const trace::Mapping& mapping) override { map_.add(mapping); }
  void next_run() override;
  void drop_last_run() override { keeps_last_run_ = false; }
  SectionPtr finish(const TraceEnd& end) override;

 private:
  struct SampledEvent {
    std::string name;
    bool clock = false;
    bool requested = false;  // By --profile, in this live run.
    bool taken = false;
    StackTable stacks;
    std::uint64_t unusable = 0;  // Samples that have no address.
    bool has_stacks = false;
    std::array<std::uint64_t, 5> qualities{};  // Samples by StackWalker::Quality.
  };

  [[nodiscard]] std::vector<std::size_t> choose_events(Diagnostics& diagnostics) const;
  void diagnose_stacks(const SampledEvent& event, Diagnostics& diagnostics) const;
  void describe_functions(ProfileReport& report, Diagnostics& diagnostics);

  ProfileOptions options_;
  CodeMap map_;
  Symbolizer symbolizer_;
  StackWalker walker_{map_, symbolizer_};
  Interner places_;
  std::vector<SampledEvent> events_;  // By EventType::index.
  std::uint64_t last_ns_ = 0;
  std::uint64_t ended_tasks_ = 0;
  bool live_ = false;
  bool keeps_last_run_ = true;
};

}  // namespace forge_stat::analysis
