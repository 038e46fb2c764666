#include "probe_points/placer.hpp"

#include <algorithm>
#include <cerrno>

#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "events/glob.hpp"
#include "events/text_error.hpp"
#include "kernel/perf_event.hpp"
#include "probe_points/marker_arguments.hpp"
#include "probe_points/program_file.hpp"

namespace forge_stat::probe_points {
namespace {

using events::ProbePointName;

constexpr Code<Names> kProbedFileChanged{
    "probed_file_changed", Severity::warning,
    "the file of {} changed during the run, so calls in its new version were not counted"};
constexpr Code<Names> kProbeHitsMissed{
    "probe_hits_missed", Severity::warning,
    "the kernel skipped some hits of {} on this machine, so the count may be too low"};
constexpr Code<Names> kProbeCountsJumps{
    "probe_counts_jumps", Severity::warning,
    "{} may count more than calls: the function seems to jump back to its first instruction, as a "
    "loop or Go's stack check can, and each such jump counts too"};
constexpr Code<Names> kReturnProbeAndRecursion{
    "return_probe_and_recursion", Severity::note,
    "{} misses the returns of calls that are more than 64 deep, and the function calls itself"};
constexpr Code<Names> kReturnProbeAndExceptions{
    "return_probe_and_exceptions", Severity::note,
    "{} replaces the function's return address, so an exception or a panic that leaves the "
    "function ends the program"};

bool is_in_identifier(char c) {
  return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

// The kernel takes identifiers of up to 63 bytes.
std::string tracepoint_name(std::string_view target, std::size_t number) {
  std::string name = fmt::format("p{}_{}", number, target.substr(0, 40));
  std::ranges::replace_if(name, [](char c) { return !is_in_identifier(c); }, '_');
  return name;
}

// The kernel sees a return by replacing the return address, which some code cannot survive.
const char* why_return_is_unsafe(const ElfFacts& facts, const Target& target) {
  if (facts.is_go) return "Go moves its stacks, and would crash on the changed return address";
  if (target.starts_program) return "it starts the program, and has no return address";
  std::string_view name = target.symbol;
  if (name.ends_with(".cold") || name.find(".cold.") != name.npos)
    return "it is a piece of a function, and has no return address of its own";
  name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
  const auto special = words(
      "setjmp sigsetjmp getcontext swapcontext vfork clone clone3 dlopen dlmopen dlsym dlvsym "
      "cxa_throw cxa_rethrow");
  if (std::ranges::count(special, name) > 0 || name.starts_with("Unwind_"))
    return "it returns twice or uses its return address, so the program would misbehave";
  return nullptr;
}

void check_target(const ProbePointName& name, const ElfFacts& facts, const Target& target) {
  if (target.indirect) {
    throw events::EventTextError(name.target,
                                 quote(target.name) +
                                     " is an indirect function, which only chooses an "
                                     "implementation when the program starts",
                                 "name the implementation, which the file's debug symbols have");
  }
  if (const char* const why = name.on_return ? why_return_is_unsafe(facts, target) : nullptr) {
    throw events::EventTextError(name.target,
                                 fmt::format("cannot watch {} return: {}", quote(target.name), why),
                                 "uprobe: counts its calls");
  }
}

// By descriptor, since the kernel's syntax has no room for a space, and so that it is surely the
// file that was read.
std::vector<std::string> places_of(const std::string& descriptor, const Target& target) {
  std::vector<std::string> arguments;
  for (const auto& [offset, site] : target.sites) arguments.push_back(site.arguments);
  std::vector<std::string> places = marker_fields(arguments);
  auto place = places.begin();
  for (const auto& [offset, site] : target.sites) {
    const std::string semaphore = site.semaphore != 0 ? fmt::format("({:#x})", site.semaphore) : "";
    (place++)->insert(0, fmt::format("{}:{:#x}{}", descriptor, offset, semaphore));
  }
  return places;
}

}  // namespace

std::vector<events::PlacedProbePoint> Placer::place(const ProbePointName& name,
                                                    events::Tracefs& tracefs) {
  const bool in_kernel = name.kind == ProbePointName::Kind::kernel;
  if (name.target.empty() || (name.file.empty() && !in_kernel)) {
    const char* const file =
        name.kind == ProbePointName::Kind::marker ? "FILE:PROVIDER:NAME" : "FILE:FUNCTION";
    throw events::EventTextError(
        name.prefix, "this probe point is incomplete",
        fmt::format("write {}{}", name.prefix, in_kernel ? "FUNCTION" : file));
  }
  std::vector<events::PlacedProbePoint> placed;
  const auto find_or_place = [&](std::string_view target, const auto& place_new) {
    const std::string key =
        fmt::format("{}{}{}{}", name.prefix, name.file, in_kernel ? "" : ":", target);
    if (!points_.contains(key)) {
      if (points_.size() == kMostPoints)
        throw events::EventTextError(name.target,
                                     fmt::format("more than {} probe points", kMostPoints));
      Point point{{std::string(target)}};
      place_new(point);
      points_.emplace(key, std::move(point));
    }
    placed.push_back(points_.at(key).placed);
  };
  if (in_kernel) {
    find_or_place(name.target, [&](Point& point) { place_in_kernel(name, tracefs, point); });
    return placed;
  }

  const ProgramFile file(name);
  const std::string descriptor = fmt::format("/proc/self/fd/{}", file.fd());
  for (const Target* target : file.find()) {
    check_target(name, file.facts(), *target);
    find_or_place(events::is_glob(name.target) ? target->name : name.target, [&](Point& point) {
      if (target->problem != nullptr) {
        point.placed.problem = target->problem;
      } else if (const int code =
                     add(name, places_of(descriptor, *target), tracefs, point.placed)) {
        point.placed.problem = fmt::format("the kernel rejects the uprobe ({})", errno_text(code));
      }
      if (!point.placed.problem.empty()) return;
      point.file = name.file;
      point.version = file_version(descriptor);
      point.breaks_exceptions = name.on_return && file.facts().has_exceptions;
      const Reentry reentry = file.reentry_of(*target);
      point.counts_jumps = reentry.jumps;
      point.may_miss_returns = name.on_return && reentry.calls;
    });
  }
  return placed;
}

void Placer::place_in_kernel(const ProbePointName& name, events::Tracefs& tracefs, Point& point) {
  const std::string function(name.target);
  const auto unknown = [&] {
    return events::EventTextError(
        name.target, "the kernel has no function " + events::brief(function),
        "it takes one whole name from /proc/kallsyms; a function may have been inlined");
  };
  // Anything else would be an address, an offset or a field to the kernel.
  if (!std::ranges::all_of(function, [](char c) { return is_in_identifier(c) || c == '.'; }) ||
      function[0] <= '9')
    throw unknown();
  const int code = add(name, {&function, 1}, tracefs, point.placed);
  // Some kernels give EINVAL for a name that they lack.
  const auto is_listed = [&] {
    const std::string symbols = read_file("/proc/kallsyms", std::size_t{256} << 20).value_or("");
    return symbols.empty() || symbols.find(" " + function + "\n") != std::string::npos ||
           symbols.find(" " + function + "\t") != std::string::npos;
  };
  if (code == ENOENT || (code == EINVAL && !is_listed())) throw unknown();
  if (code == EADDRNOTAVAIL) {
    point.placed.problem = "several functions of the kernel have this name";
  } else if (code != 0) {
    point.placed.problem = fmt::format("the kernel allows no kprobe there ({})", errno_text(code));
  }
}

int Placer::add(const ProbePointName& name, std::span<const std::string> places,
                events::Tracefs& tracefs, events::PlacedProbePoint& point) {
  const events::TracefsLocation& where = tracefs.location();
  point.problem = where.problem;
  point.refused = where.refused;
  if (where.path.empty()) return 0;
  clear_up(tracefs);

  const bool in_kernel = name.kind == ProbePointName::Kind::kernel;
  const std::string file = where.path + (in_kernel ? "/kprobe_events" : "/uprobe_events");
  std::optional<Registry>& registry = in_kernel ? kprobes_ : uprobes_;
  if (!registry) registry.emplace(file);
  if (const int code = registry->error()) {
    point.refused = kernel::is_permission_error(code);
    point.problem =
        code == ENOENT
            ? fmt::format("this kernel was built without CONFIG_{}PROBE_EVENTS",
                          in_kernel ? 'K' : 'U')
            : fmt::format("{} cannot be written ({}){}", printable(file), errno_text(code),
                          point.refused ? "; it takes root, and a kernel without lockdown" : "");
    return 0;
  }
  // By default, a kretprobe follows only a few calls at a time, and skips the rest.
  const std::string_view type = !name.on_return ? "p" : in_kernel ? "r4096" : "r";
  const std::string event = tracepoint_name(point.target, points_.size());
  if (const int code = registry->add(type, event, places)) return code;
  const events::TracepointMatches made = tracefs.match(registry->system(), event);
  if (made.found.empty()) {
    point.problem = made.problem.empty() ? "somebody removed its tracepoint" : made.problem;
    point.refused = made.refused;
  } else {
    point.tracepoint = {made.found[0].name, made.found[0].id, in_kernel};
  }
  return 0;
}

void Placer::clear_up(events::Tracefs& tracefs) {
  if (!tracefs_.empty() || tracefs.location().path.empty()) return;
  tracefs_ = tracefs.location().path;
  for (const char* file : {"/uprobe_events", "/kprobe_events"}) Registry::clear_up(tracefs_ + file);
}

bool Placer::owns(std::uint64_t tracepoint_id) const {
  return std::ranges::any_of(
      points_, [&](const auto& each) { return each.second.placed.tracepoint.id == tracepoint_id; });
}

void Placer::check_files() const {
  for (const auto& [name, point] : points_) {
    if (point.file.empty() || file_version(point.file) == point.version) continue;
    throw Error(fmt::format("{} has changed since {} was placed in it: build it before you count",
                            quote(point.file), quote(name)));
  }
}

Diagnostics Placer::diagnose() const {
  Diagnostics diagnostics;
  // Each line has a tracepoint's name without its system, the hits, and the misses.
  const std::string profile = kprobes_ ? read_file(tracefs_ + "/kprobe_profile").value_or("") : "";
  for (const auto& [name, point] : points_) {
    if (!point.file.empty() && file_version(point.file) != point.version)
      add_for_name(diagnostics, kProbedFileChanged({}), name);
    if (point.counts_jumps) add_for_name(diagnostics, kProbeCountsJumps({}), name);
    if (point.may_miss_returns) add_for_name(diagnostics, kReturnProbeAndRecursion({}), name);
    if (point.breaks_exceptions) add_for_name(diagnostics, kReturnProbeAndExceptions({}), name);
    for (const std::string_view line : split(profile, '\n')) {
      const auto cells = words(line);
      if (cells.size() == 3 && cells[2] != "0" &&
          point.placed.tracepoint.name == fmt::format("{}:{}", kprobes_->system(), cells[0]))
        add_for_name(diagnostics, kProbeHitsMissed({}), name);
    }
  }
  return diagnostics;
}

std::optional<std::string> Placer::remove_all() {
  Names left;
  for (std::optional<Registry>* registry : {&uprobes_, &kprobes_}) {
    if (!*registry) continue;
    for (std::string& entry : (*registry)->remove_all()) left.push_back(std::move(entry));
  }
  if (left.empty()) return std::nullopt;
  return fmt::format(
      "cannot remove {} from {}: another program has it open. The next run tries again",
      name_list(left), printable(tracefs_));
}

}  // namespace forge_stat::probe_points
