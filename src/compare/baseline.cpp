#include "compare/baseline.hpp"

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "report/saved/saved_result.hpp"
#include "result/codes.hpp"

namespace forge_stat::compare {
namespace {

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
  baseline.measurements.title = join(chosen.command, " ");
  if (baseline.measurements.series.empty()) throw Error("it has no counts");

  // Gates are applied only when every run has succeeded.
  const auto is_gates = [](const SectionPtr& section) { return section->key() == "gates"; };
  if (saved.exit_status != 0 && std::ranges::none_of(saved.sections, is_gates)) {
    baseline.warnings.push_back(kBaselineFailed(saved.exit_status));
  }
  return baseline;
}

}  // namespace

Baseline parse_baseline(std::string_view text, const std::string& path,
                        std::span<const std::string> command) {
  try {
    Baseline baseline = baseline_in(report::parse_saved_result(text), command);
    baseline.measurements.title += fmt::format(", from {}", path);
    return baseline;
  } catch (const Error& error) {
    throw Error(fmt::format("cannot use {} as the baseline: {}", quote(path), error.what()));
  }
}

Baseline read_baseline(const std::string& path, std::span<const std::string> command) {
  const std::optional<std::string> text = read_file(path, report::kMaxSavedBytes);
  if (!text) {
    const int error = errno;
    throw system_error(
        "cannot read the baseline " + quote(path), error,
        error == EFBIG ? fmt::format("the limit is {} MiB", report::kMaxSavedBytes >> 20) : "");
  }
  return parse_baseline(*text, path, command);
}

std::optional<Diagnostic> machine_difference(const MachineInfo& then, const MachineInfo& now) {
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
