#include "events/pmu_events.hpp"

#include <algorithm>

#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "events/core_quirks.hpp"
#include "events/generic.hpp"
#include "events/glob.hpp"
#include "events/terms.hpp"
#include "events/text_error.hpp"

namespace forge_stat::events {
namespace {

Event unavailable(std::string reason) { return {.unavailable = std::move(reason)}; }

Event offline(const Pmu& pmu) {
  return unavailable(fmt::format("no CPU of PMU {} is online", quote(pmu.name)));
}

bool same_quantity(const Event& event, const PmuEvent& other) {
  return event.encodings.front().kind == other.encoding.kind && event.unit == other.alias.unit &&
         event.scale == other.alias.scale && event.snapshot == other.alias.snapshot;
}

// On Intel's client CPUs, only the first cache box has the counter of uncore clock ticks.
bool is_on_first_unit_only(const Pmu& pmu, const perf_event_attr& attr) {
  return pmu.family() == "cbox" && attr.config == 0xff;
}

// An Arm core says which of the first 64 common events it implements, and a hypervisor may hide
// more. sysfs lists those that are left, apart from two that count no hardware activity. The others
// open all the same, and count 0.
bool arm_core_lacks(const Pmu& pmu, std::uint64_t code) {
  constexpr std::uint64_t kChain = 0x1e;
  if (!pmu.is_core() || !pmu.name.starts_with("armv") || code == 0 || code == kChain ||
      code >= 64 || !pmu.alias("cpu_cycles")) {
    return false;
  }
  return std::ranges::none_of(pmu.alias_names(), [&](const std::string& name) {
    const std::string terms = pmu.alias(name).value_or(PmuAlias()).terms;
    return parse_unsigned(terms.substr(terms.find('=') + 1), 0) == code;
  });
}

bool is_raw_on_one_type(const Pmu& pmu, const perf_event_attr& attr) {
  return pmu.kind == PmuKind::hybrid_core && !is_generic_hardware(attr) &&
         !is_architectural(pmu, attr.config);
}

std::vector<TermSpec> after_name(std::string_view name, std::span<const TermSpec> terms) {
  std::vector<TermSpec> all{{name}};
  all.insert(all.end(), terms.begin(), terms.end());
  return all;
}

EventTextError ambiguous(std::string_view name, std::span<const std::string> spellings) {
  return {name, fmt::format("unrelated PMUs have an event {}", brief(name)),
          "write " + join(spellings, " or ")};
}

}  // namespace

PmuEvents::PmuEvents(const Roots& roots, std::string_view cpu_type)
    : pmus_(roots), tables_(roots, pmus_) {
  if (cpu_type.empty()) return;
  std::vector<std::string> types;
  for (const Pmu* core : pmus_.cores()) {
    types.push_back(core->name.substr(core->name.starts_with("cpu_") ? 4 : 0));
    if (cpu_type == core->name || cpu_type == types.back()) only_core_ = core;
  }
  // As in perf, "cpu" is right on any machine, and stands for all its cores.
  if (only_core_ != nullptr || cpu_type == "cpu") return;
  throw Error(fmt::format("unknown CPU type {}: this machine has {}", brief(cpu_type),
                          types.empty() ? "no core PMU" : printable(join(types, ", "))));
}

std::vector<const Pmu*> PmuEvents::chosen_cores() {
  return only_core_ != nullptr ? std::vector{only_core_} : pmus_.cores();
}

Event PmuEvents::from_attr(const perf_event_attr& attr) {
  const bool on_core = is_generic_hardware(attr) || attr.type == PERF_TYPE_RAW;
  if (on_core && pmus_.is_hybrid()) return attr_on_each(attr, chosen_cores());
  Event event;
  event.encodings.push_back({attr, on_core ? PmuKind::core : PmuKind::software});
  if (attr.type == PERF_TYPE_BREAKPOINT) event.encodings[0].kind = PmuKind::other;
  return completed(std::move(event));
}

// On Intel's hybrid CPUs the raw type is cpu_core's own, and its codes mean something else on
// cpu_atom.
Event PmuEvents::from_vendor_attr(const perf_event_attr& attr, bool names_its_pmu) {
  if (attr.type < PERF_TYPE_RAW) return from_attr(attr);
  const Pmu* pmu = pmus_.with_type(attr.type);
  if (pmu != nullptr && pmu->kind == PmuKind::uncore && !names_its_pmu &&
      !is_on_first_unit_only(*pmu, attr)) {
    std::vector<const Pmu*> units;
    for (const Pmu& unit : pmus_.all()) {
      if (unit.kind == PmuKind::uncore && unit.family() == pmu->family()) units.push_back(&unit);
    }
    return attr_on_each(attr, units);
  }
  if (pmu != nullptr) return attr_on_each(attr, {&pmu, 1});
  if (attr.type == PERF_TYPE_RAW) return from_attr(attr);
  return unavailable(fmt::format("this machine has no PMU of type {}", attr.type));
}

std::optional<Event> PmuEvents::from_pmu(std::string_view pmu, std::span<const TermSpec> terms) {
  std::vector<const Pmu*> targets = pmu == "cpu" ? chosen_cores() : pmus_.matching(pmu);
  if (targets.empty()) {
    const bool names_a_core = pmu == "cpu" || pmu == "cpu_core" || pmu == "cpu_atom";
    if (!names_a_core || !pmus_.cores().empty()) return std::nullopt;
    return unavailable(std::string(kNoCorePmu));
  }
  if (is_glob(pmu) && only_core_ != nullptr) {
    std::erase_if(targets, [&](const Pmu* one) { return one->is_core() && one != only_core_; });
    if (targets.empty()) return std::nullopt;
  }
  // The tables are opened only for a name that sysfs does not have.
  const auto in_sysfs = [&](const Pmu* one) { return knows_terms(*one, terms, nullptr); };
  TableEvents* const tables = std::ranges::any_of(targets, in_sysfs) ? nullptr : &tables_;
  // Those that lack the event are left out. If all do, the first explains why.
  const Pmu* first = targets.front();
  std::erase_if(targets, [&](const Pmu* one) { return !knows_terms(*one, terms, tables); });
  if (targets.empty()) targets.push_back(first);
  return terms_on_each(pmu, targets, terms, tables);
}

std::optional<Event> PmuEvents::from_alias(std::string_view alias,
                                           std::span<const TermSpec> terms) {
  std::vector<const Pmu*> targets = chosen_cores();
  std::erase_if(targets, [&](const Pmu* core) { return !core->alias(alias); });
  if (targets.empty()) {
    std::vector<std::string> spellings;
    for (const Pmu& pmu : pmus_.all()) {
      if (pmu.is_core() || !pmu.alias(alias)) continue;
      targets.push_back(&pmu);
      const std::string spelling = printable(fmt::format("{}/{}/", pmu.family(), alias));
      if (std::ranges::count(spellings, spelling) == 0) spellings.push_back(spelling);
    }
    if (targets.empty()) return std::nullopt;
    if (spellings.size() > 1) throw ambiguous(alias, spellings);
  }
  return terms_on_each(alias, targets, after_name(alias, terms), nullptr);
}

std::optional<Event> PmuEvents::from_table(std::string_view name, std::span<const TermSpec> terms) {
  const std::vector<TableEvents::Placed>& placed = tables_.named(name);
  if (placed.empty()) return std::nullopt;
  std::vector<const Pmu*> targets = chosen_cores();
  std::erase_if(targets, [&](const Pmu* core) { return !tables_.alias(*core, name); });
  if (targets.empty()) {
    std::vector<std::string> spellings;
    for (const auto& [event, pmus] : placed) {
      if (pmus.empty() || pmus.front()->is_core() || pmus == targets) continue;
      targets = pmus;
      spellings.push_back(printable(fmt::format("{}/{}/", pmus.front()->family(), name)));
    }
    if (spellings.size() > 1) throw ambiguous(name, spellings);
  }
  if (!targets.empty()) return terms_on_each(name, targets, after_name(name, terms), &tables_);

  const auto& [event, pmus] = placed.front();
  if (!pmus.empty()) {
    return unavailable(
        fmt::format("only {} has it, which --cputype leaves out", quote(pmus.front()->name)));
  }
  const bool on_core = event.pmu.empty() || event.pmu.starts_with("cpu_");
  if (on_core && pmus_.cores().empty()) return unavailable(std::string(kNoCorePmu));
  return unavailable(
      fmt::format("it needs the PMU {}, which this machine does not expose", brief(event.pmu)));
}

Event PmuEvents::attr_on_each(const perf_event_attr& attr, std::span<const Pmu* const> targets) {
  Event event;
  for (const Pmu* pmu : targets) {
    if (pmu->is_offline()) continue;
    event.encodings.push_back(encoding_on(*pmu, attr));
    event.differs_by_pmu = event.differs_by_pmu || is_raw_on_one_type(*pmu, attr);
  }
  return event.encodings.empty() ? offline(*targets.front()) : completed(std::move(event));
}

Event PmuEvents::terms_on_each(std::string_view place, std::span<const Pmu* const> targets,
                               std::span<const TermSpec> terms, TableEvents* tables) {
  Event event;
  Event otherwise = offline(*targets.front());
  for (const Pmu* pmu : targets) {
    PmuEvent one = encode_terms(*pmu, terms, tables);
    if (pmu->is_offline()) continue;
    if (one.alias.place && arm_core_lacks(*pmu, one.encoding.attr.config)) {
      otherwise = unavailable(
          fmt::format("{} says that it does not implement this event", quote(pmu->name)));
      continue;
    }
    if (!event.encodings.empty() && !same_quantity(event, one)) {
      throw EventTextError(place,
                           fmt::format("the counts of {} and {} cannot be added up",
                                       quote(event.encodings.front().pmu), quote(pmu->name)),
                           "name each PMU in an event of its own");
    }
    event.differs_by_pmu = event.differs_by_pmu ||
                           (one.alias.name.empty() && is_raw_on_one_type(*pmu, one.encoding.attr));
    event.encodings.push_back(std::move(one.encoding));
    event.unit = one.alias.unit;
    event.scale = one.alias.scale;
    event.snapshot = one.alias.snapshot;
  }
  return event.encodings.empty() ? std::move(otherwise) : completed(std::move(event));
}

// Fills in what follows from the encodings, so that it does not depend on the spelling.
Event PmuEvents::completed(Event event) {
  event.role = role_of(event.encodings.front());
  for (const Encoding& encoding : std::span(event.encodings).subspan(1)) {
    if (role_of(encoding) != event.role) event.role = Role::other;
  }
  if (event.role == Role::clock) event.unit = "ns";
  // Cycles, for example, have one code on all of Intel's cores.
  if (event.role != Role::other || event.encodings.size() == 1) event.differs_by_pmu = false;
  for (Encoding& encoding : event.encodings) {
    const Pmu* core = core_of(encoding);
    if (core == nullptr) continue;
    encoding.topdown = topdown_part_of(*core, encoding.attr);
    event.needs_sampling = event.needs_sampling || counts_only_samples(*core, encoding.attr);
  }
  const perf_event_attr& attr = event.encodings.front().attr;
  event.kernel_only = is_kernel_only_software(attr) || attr.type == PERF_TYPE_TRACEPOINT;
  return event;
}

// Null unless the event is in a core PMU's own code. A generic event then needs no look at sysfs.
const Pmu* PmuEvents::core_of(const Encoding& encoding) {
  if (!is_core_pmu(encoding.kind) || is_generic_hardware(encoding.attr)) return nullptr;
  for (const Pmu* core : pmus_.cores()) {
    if (encoding.pmu.empty() || encoding.pmu == core->name) return core;
  }
  return nullptr;
}

Role PmuEvents::role_of(const Encoding& encoding) {
  const Pmu* core = core_of(encoding);
  return core != nullptr ? role_on(*core, encoding.attr) : generic_role(encoding.attr);
}

}  // namespace forge_stat::events
