#include "events/finder.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "events/generic.hpp"
#include "events/glob.hpp"
#include "events/pfm.hpp"
#include "events/terms.hpp"
#include "events/text_error.hpp"

namespace forge_stat::events {
namespace {

bool has_tracepoint_form(std::string_view name) {
  return std::ranges::count(name, ':') == 1 && !name.starts_with(':') && !name.ends_with(':');
}

// Spaces may stand between terms, but a row's name must stay on one line.
std::string one_line(std::string_view text) {
  std::string line(text);
  std::ranges::replace_if(line, [](char c) { return c >= '\t' && c <= '\r'; }, ' ');
  return line;
}

NameMatch single_match(const EventSpec& spec, Event event, std::string_view letters,
                       const Modifiers& others = {}) {
  event.name = one_line(chosen_name(spec.terms).value_or(spec.text));
  NameMatch match{{}, others};
  match.is_tracepoint =
      !event.encodings.empty() && event.encodings[0].attr.type == PERF_TYPE_TRACEPOINT;
  match.events.push_back(std::move(event));
  match.modifiers.add(letters);
  return match;
}

// In L2_LINES_IN:S the last part is a unit mask, and libpfm4's :e (edge) changes what is counted.
bool suffix_belongs_to_pfm(const PfmEvent& event, std::string_view suffix) {
  return suffix == "e" ||
         (lower(event.full_name) + ':').find(':' + lower(suffix) + ':') != std::string::npos;
}

}  // namespace

NameMatch EventFinder::find(const EventSpec& spec) {
  if (auto event = built_in(spec.name)) {
    check_plain_terms(spec.terms);
    return single_match(spec, std::move(*event), spec.modifiers);
  }
  if (const auto point = ProbePointName::parse(spec.name)) return probe_points(spec, *point);
  if (spec.name.find(':') == std::string_view::npos) {
    auto event = spec.has_terms ? pmu_.from_pmu(spec.name, spec.terms) : std::nullopt;
    if (!event) event = pmu_.from_alias(spec.name, spec.terms);
    if (event) return single_match(spec, std::move(*event), spec.modifiers);
    if (auto match = in_tables(spec)) return std::move(*match);
  }
  TracepointMatches matches;
  if (has_tracepoint_form(spec.name)) {
    if (auto match = tracepoints(spec, spec.name, matches)) return std::move(*match);
  }
  reject_bad_modifiers(spec);
  if (auto match = vendor(spec, false)) return std::move(*match);
  if (!matches.problem.empty() && pfm_encode(spec.name).problem.empty()) {
    check_plain_terms(spec.terms);
    NameMatch match = single_match(spec, {}, spec.modifiers);
    match.events[0].unavailable = matches.problem;
    match.events[0].refused = matches.refused;
    match.is_tracepoint = true;
    return match;
  }
  // What looked like modifiers may be a tracepoint's name, as in probe:keep.
  if (!spec.has_terms && spec.text != spec.name && has_tracepoint_form(spec.text)) {
    if (auto match = tracepoints(spec, spec.text, matches)) return std::move(*match);
  }
  reject_unknown(spec);
}

NameMatch EventFinder::find_in_pfm(const EventSpec& spec) {
  if (auto match = vendor(spec, true)) return std::move(*match);
  const std::string problem = pfm_encode(spec.name).problem;
  throw EventTextError(spec.name, "unknown libpfm4 event " + brief(spec.name),
                       suggest(spec.name, pfm_names_like(spec.name),
                               problem.empty() ? pfm_why_unknown(spec.name) : problem));
}

std::optional<Event> EventFinder::built_in(std::string_view name) {
  if (const auto tool = find_tool(name)) {
    return Event{.tool = tool, .unit = tool == Tool::max_rss ? "bytes" : "ns"};
  }
  if (const auto attr = find_breakpoint(name)) return pmu_.from_attr(*attr);
  if (const auto attr = find_generic(name)) return pmu_.from_attr(*attr);
  return std::nullopt;
}

// `name` is the start of the spec's text. Each match is named as if it had been typed there.
std::optional<NameMatch> EventFinder::tracepoints(const EventSpec& spec, std::string_view name,
                                                  TracepointMatches& matches) {
  const auto parts = split(name, ':');
  if (active_probe_points != nullptr) active_probe_points->clear_up(tracefs_);
  matches = tracefs_.match(parts[0], parts[1]);
  if (matches.found.empty()) return std::nullopt;
  check_plain_terms(spec.terms);
  const auto chosen = chosen_name(spec.terms);
  NameMatch match;
  match.is_tracepoint = true;
  if (name != spec.text) match.modifiers.add(spec.modifiers);
  for (const Tracepoint& tracepoint : matches.found) {
    Event event = tracepoint_event(tracepoint);
    event.name =
        chosen ? std::string(*chosen) : tracepoint.name + one_line(spec.text.substr(name.size()));
    match.events.push_back(std::move(event));
  }
  return match;
}

Event EventFinder::tracepoint_event(const Tracepoint& tracepoint) {
  Event event = pmu_.from_attr(kernel::make_attr(PERF_TYPE_TRACEPOINT, tracepoint.id));
  event.tracepoint = tracepoint.name;
  event.kernel_only = tracepoint.kernel_only;
  return event;
}

NameMatch EventFinder::probe_points(const EventSpec& spec, const ProbePointName& name) {
  // Anyone may have made a system of tracepoints that is called kprobe or uprobe.
  if (name.file.find('/') == std::string_view::npos) {
    EventSpec plain = spec;
    if (!name.file.empty() && !name.target.empty() && only_modifier_letters(name.target)) {
      plain.name.remove_suffix(name.target.size() + 1);
      plain.modifiers = name.target;
    }
    TracepointMatches matches;
    if (auto match = has_tracepoint_form(plain.name) ? tracepoints(plain, plain.name, matches)
                                                     : std::nullopt)
      return std::move(*match);
  }
  check_plain_terms(spec.terms);
  NameMatch match{.is_tracepoint = true};
  match.modifiers.add(spec.modifiers);
  std::vector<PlacedProbePoint> points{
      {std::string(name.target), {}, "only the forge-stat command can place a probe point"}};
  if (active_probe_points != nullptr) points = active_probe_points->place(name, tracefs_);
  const auto chosen = chosen_name(spec.terms);
  const std::string before(spec.name.substr(0, spec.name.size() - name.target.size()));
  for (const PlacedProbePoint& point : points) {
    Event event = point.problem.empty()
                      ? tracepoint_event(point.tracepoint)
                      : Event{.unavailable = point.problem, .refused = point.refused};
    event.name = chosen ? std::string(*chosen)
                        : before + point.target + one_line(spec.text.substr(spec.name.size()));
    match.events.push_back(std::move(event));
  }
  return match;
}

// Many names are libpfm4's too. It keeps those that only it can encode, or that use its syntax.
std::optional<NameMatch> EventFinder::in_tables(const EventSpec& spec) {
  if (pmu_.tables().named(spec.name).empty()) return std::nullopt;
  if (!spec.has_terms && spec.modifiers.find_first_not_of("ukhp") != std::string_view::npos) {
    const auto whole = pfm_encode(spec.text).event;
    if (whole && suffix_belongs_to_pfm(*whole, spec.modifiers)) return std::nullopt;
  }
  const auto pfm_takes_it = [&] {
    return has_only_plain_terms(spec.terms) && pfm_encode(spec.name).event;
  };
  std::optional<Event> event;
  try {
    event = pmu_.from_table(spec.name, spec.terms);
  } catch (const EventTextError&) {
    if (!pfm_takes_it()) throw;
  }
  const bool lacks_pmu = event && event->encodings.empty() && !pmu_.pmus().cores().empty() &&
                         pmu_.tables().named(spec.name).front().pmus.empty();
  if (!event || (lacks_pmu && pfm_takes_it())) return std::nullopt;
  return single_match(spec, std::move(*event), spec.modifiers);
}

std::optional<NameMatch> EventFinder::vendor(const EventSpec& spec, bool prefer_pfm_syntax) {
  const bool names_pmu = spec.name.find("::") != std::string_view::npos;
  if (!spec.has_terms && !spec.modifiers.empty()) {
    const auto whole = pfm_encode(spec.text).event;
    if (whole && (prefer_pfm_syntax || suffix_belongs_to_pfm(*whole, spec.modifiers))) {
      return single_match(spec, pmu_.from_vendor_attr(whole->attr, names_pmu), {},
                          whole->modifiers);
    }
  }
  const auto event = pfm_encode(spec.name).event;
  if (!event) return std::nullopt;
  check_plain_terms(spec.terms);
  return single_match(spec, pmu_.from_vendor_attr(event->attr, names_pmu), spec.modifiers,
                      event->modifiers);
}

// In cycles:x and sched:sched_switch:x the name is right, and the fault is in what follows it.
void EventFinder::reject_bad_modifiers(const EventSpec& spec) {
  const auto parts = split(spec.name, ':');
  if (parts.size() < 2 || parts[1].empty()) return;
  // A tracepoint's system has no dot, and a run that names one must not open the tables.
  const auto is_table_name = [&](std::string_view name) {
    return name.find('.') != name.npos && !pmu_.tables().named(name).empty();
  };
  std::size_t name_size = 0;
  if (find_tool(parts[0]) || find_generic(parts[0])) {
    name_size = parts[0].size();
  } else if (pmu_.from_alias(parts[0], {})) {
    if (pfm_encode(spec.name).event) return;  // An alias and a vendor's event may share a name.
    name_size = parts[0].size();
  } else if (is_table_name(parts[0]) && !pfm_encode(spec.name).event &&
             pfm_encode(spec.name).problem.empty()) {
    name_size = parts[0].size();
  } else if (parts.size() > 2 && !pfm_encode(spec.name).event &&
             !tracefs_.match(parts[0], parts[1]).found.empty()) {
    name_size = parts[0].size() + 1 + parts[1].size();
  }
  if (name_size > 0) Modifiers().add(spec.text.substr(name_size + 1));
}

void EventFinder::reject_unknown(const EventSpec& spec) {
  if (!hints_) throw EventTextError(spec.name, "unknown event " + brief(spec.name));
  if (spec.has_terms && spec.name.find(':') == std::string_view::npos) {
    throw EventTextError(spec.name, "unknown PMU " + brief(spec.name), pmu_hint(spec.name));
  }
  if (has_tracepoint_form(spec.name) && is_glob(spec.name)) {
    throw EventTextError(spec.name, "no tracepoint matches " + brief(spec.name));
  }
  throw EventTextError(spec.name, "unknown event " + brief(spec.name), event_hint(spec.name));
}

}  // namespace forge_stat::events
