#include "result/scope.hpp"

#include "base/format.hpp"
#include "base/text.hpp"

namespace forge_stat::inline result {

std::vector<std::string> Scope::flags() const {
  std::vector<std::string> all = unknown;
  const auto add = [&](bool given, std::string flag) {
    if (given) all.push_back(std::move(flag));
  };
  if (cpus) all.push_back(cpus->empty() ? "-a" : "-C " + cpus->to_string());
  add(processes, "-p");
  add(children, "--children");
  add(threads, "-t");
  add(no_inherit, "-i");
  add(delay_ms > 0, fmt::format("-D {}", delay_ms));
  add(controlled, "--control");
  add(unscaled, "--no-scale");
  const std::string some = runs > 0 ? fmt::format(" (in {} of {} runs)", limited_runs, runs) : "";
  add(timeout_ms > 0, fmt::format("--timeout {}{}", timeout_ms, some));
  add(interval_count > 0,
      fmt::format("-I {} --interval-count {}{}", interval_ms, interval_count, some));
  return all;
}

Scope Scope::from_flags(const std::vector<std::string>& flags) {
  Scope scope;
  const std::string line = join(flags, " ");
  std::string_view rest = line;
  const auto number = [&] { return parse_unsigned(take_word(rest)).value_or(0); };
  for (std::string_view word; !(word = take_word(rest)).empty();) {
    if (word == "-a") scope.cpus.emplace();
    if (word == "-C") scope.cpus = CpuSet::parse(take_word(rest));
    if (word == "-p") scope.processes = true;
    if (word == "--children") scope.children = true;
    if (word == "-t") scope.threads = true;
    if (word == "-i") scope.no_inherit = true;
    if (word == "-D") scope.delay_ms = number();
    if (word == "--control") scope.controlled = true;
    if (word == "--no-scale") scope.unscaled = true;
    if (word == "--timeout") scope.timeout_ms = number();
    if (word == "-I") scope.interval_ms = number();
    if (word == "--interval-count") scope.interval_count = number();
    if (word == "(in") scope.limited_runs = number();
    if (word == "of") scope.runs = number();
  }
  // What was not understood must not pass for a scope that we know.
  return scope.flags() == flags ? scope : Scope{.unknown = flags};
}

}  // namespace forge_stat::inline result
