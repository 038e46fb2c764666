#include "compare/baseline.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/text.hpp"
#include "compare/suite.hpp"
#include "result/codes.hpp"
#include "result/task_rows.hpp"

namespace forge_stat::compare {
namespace {

constexpr Code<std::string> kAboutBaseline{"about_baseline", Severity::warning,
                                           "in the baseline, {}"};

Baseline baseline_in(const Result& saved, std::span<const std::string> command) {
  Baseline baseline;
  auto same = std::ranges::find_if(saved.commands, [&](const Result& each) {
    return std::ranges::equal(each.command, command);
  });
  if (same == saved.commands.end() && !saved.commands.empty()) {
    baseline.warnings.push_back(kBaselineOtherCommand(saved.commands.size(), {saved.title}));
    baseline.others = saved.commands.size();
    same = saved.commands.begin();
  }
  const Result& chosen = saved.commands.empty() ? saved : *same;
  baseline.machine = chosen.machine;
  baseline.measurements = measurements_of(chosen);
  baseline.measurements.title =
      chosen.command.empty() ? "an unnamed command" : join(chosen.command, " ");
  if (baseline.measurements.series.empty()) throw Error("it has no counts");
  add_unique(baseline.warnings, doubts_about(saved));
  return baseline;
}

template <typename Use>
auto naming_the_baseline(const std::string& path, Use use) {
  try {
    return use();
  } catch (const Error& error) {
    throw Error(fmt::format("cannot use {} as the baseline: {}", quote(path), error.what()));
  }
}

}  // namespace

Baseline choose_baseline(const Result& saved, const std::string& path,
                         std::span<const std::string> command) {
  Baseline baseline = naming_the_baseline(path, [&] { return baseline_in(saved, command); });
  baseline.measurements.name = "baseline";
  baseline.measurements.title += fmt::format(", from {}", path);
  return baseline;
}

Result read_saved_baseline(const ComparisonOptions& options, const saved::MergeOptions& merge,
                           const std::vector<std::string>& formulas) {
  const std::string& path = *options.baseline;
  saved::Saved saved;
  try {
    saved = saved::read_saved({&path, 1}, merge);
  } catch (const saved::Unreadable& error) {
    throw Error(error.code() != 0
                    ? fmt::format("cannot read the baseline {}: {}", quote(path), error.cause)
                    : fmt::format("cannot use {} as the baseline: {}", quote(path), error.cause),
                error.code());
  }
  return naming_the_baseline(path, [&] {
    if (options.replaces_baseline && saved.result.origin != Origin::forge_stat)
      throw Error("it comes from perf, and --export-json would replace it: choose another name");
    // Less work would look like an improvement.
    const auto lack = saved::what_job_lacks(saved.result);
    if (lack && options.has_gate_on_change()) throw Error(*lack);
    saved.intervals.clear();
    // The metrics of a job and of a total are not saved. Others stand as they were measured.
    const Result& first = commands_of(saved.result).front();
    if (saved.merged || !formulas.empty() || is_divided(first.table))
      saved::restore(saved, {formulas});
    return std::move(saved.result);
  });
}

Diagnostics doubts_about(const Result& baseline) {
  Diagnostics doubts;
  if (!runs_succeeded(baseline)) doubts.push_back(kBaselineFailed(baseline.exit_status));
  for (const Diagnostic& each : saved::warnings_of_reading(baseline))
    doubts.push_back(kAboutBaseline(each.message()));
  return doubts;
}

// Gates are applied only when every run has succeeded.
bool runs_succeeded(const Result& saved) {
  return saved.exit_status == 0 || std::ranges::count(saved.sections, "gates", &Section::key) > 0;
}

std::optional<Diagnostic> machine_difference(const MachineInfo& then, const MachineInfo& now) {
  if (then.kernel.empty() || now.kernel.empty()) return std::nullopt;  // As in perf's text.
  std::vector<std::string> differences;
  const auto check = [&](const char* what, const std::string& old, const std::string& current) {
    if (old == current) return;
    differences.push_back(fmt::format("{} was {} and is {}", what, quote(old), quote(current)));
  };
  check("the CPU", then.cpu, now.cpu);
  check("the number of CPUs", fmt::format("{}", then.cpus), fmt::format("{}", now.cpus));
  check("the kernel", then.kernel, now.kernel);
  if (differences.empty()) return std::nullopt;
  return kMachineDiffers(join(differences, "; "));
}

}  // namespace forge_stat::compare
