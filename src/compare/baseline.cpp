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
  if (!runs_succeeded(saved)) baseline.warnings.push_back(kBaselineFailed(saved.exit_status));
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

Result parse_whole(std::string_view text, const std::string& path) {
  return naming_the_baseline(path, [&] { return report::parse_saved_result(text); });
}

}  // namespace

Baseline choose_baseline(const Result& saved, const std::string& path,
                         std::span<const std::string> command) {
  Baseline baseline = naming_the_baseline(path, [&] { return baseline_in(saved, command); });
  baseline.measurements.name = "baseline";
  baseline.measurements.title += fmt::format(", from {}", path);
  return baseline;
}

Baseline parse_baseline(std::string_view text, const std::string& path,
                        std::span<const std::string> command) {
  return choose_baseline(parse_whole(text, path), path, command);
}

Baseline read_baseline(const std::string& path, std::span<const std::string> command) {
  return choose_baseline(read_saved_baseline(path), path, command);
}

Result read_saved_baseline(const std::string& path) {
  const std::optional<std::string> text = read_file(path, report::kMaxSavedBytes);
  if (!text) {
    const int error = errno;
    throw system_error(
        "cannot read the baseline " + quote(path), error,
        error == EFBIG ? fmt::format("the limit is {} MiB", report::kMaxSavedBytes >> 20) : "");
  }
  return parse_whole(*text, path);
}

// Gates are applied only when every run has succeeded.
bool runs_succeeded(const Result& saved) {
  return saved.exit_status == 0 || std::ranges::count(saved.sections, "gates", &Section::key) > 0;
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
