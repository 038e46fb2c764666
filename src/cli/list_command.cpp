#include "cli/subcommands.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "attach/probe.hpp"
#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/command_line.hpp"
#include "cli/terminal.hpp"
#include "events/catalog.hpp"
#include "events/glob.hpp"
#include "events/resolver.hpp"
#include "metrics/metric_catalog.hpp"
#include "probe_points/program_file.hpp"

namespace forge_stat::cli {
namespace {

constexpr std::string_view kUsage = R"(Usage: forge-stat list [options] [pattern...]

Lists the events that this machine can count, and the metrics. A pattern is part of a name or of a
vendor's description, or a glob, in any case, or a kind: tool, sw, hw, cache, pmu, vendor,
tracepoint, pfm, raw, event (all of those), metric or metricgroup. The path of a program or a
library, such as ./app, lists its functions and USDT markers, as do uprobe:FILE[:PATTERN] and
usdt:FILE[:PATTERN].
)";

// Keeps the events that a run would count, by trying them as a run does.
events::Catalog countable(const kernel::Machine& machine, events::GenericKind kind) {
  const events::Catalog offered = generic_catalog(kind);
  events::Resolver resolver(machine.roots);
  std::vector<events::EventGroup> groups;
  for (const events::CatalogEntry& entry : offered.entries)
    groups.push_back(resolver.resolve(entry.name).front());
  const attach::ProbedEvents probed = attach::probe(machine, std::move(groups), attach::Target());

  events::Catalog kept;
  std::vector<std::string> left_out;
  for (std::size_t index = 0; index < probed.events.size(); ++index) {
    const attach::PlannedEvent& planned = probed.events[index];
    if (planned.source != attach::Source::none) {
      kept.entries.push_back(offered.entries[index]);
      if (planned.event.name != offered.entries[index].name) {
        kept.entries.back().about = "counted as " + planned.event.name;
      }
    } else {
      if (left_out.empty()) kept.problem = planned.reason;
      left_out.push_back(offered.entries[index].name);
    }
  }
  if (kept.entries.empty() || left_out.empty()) return kept;
  // Every CPU lacks a few of the generic events, which needs no remark.
  kept.problem =
      kind == events::GenericKind::software ? name_list(left_out) + ": " + kept.problem : "";
  return kept;
}

events::Catalog tools(const kernel::Machine& /*machine*/) {
  return generic_catalog(events::GenericKind::tool);
}
events::Catalog software(const kernel::Machine& machine) {
  return countable(machine, events::GenericKind::software);
}
events::Catalog hardware(const kernel::Machine& machine) {
  return countable(machine, events::GenericKind::hardware);
}
events::Catalog caches(const kernel::Machine& machine) {
  return countable(machine, events::GenericKind::cache);
}
events::Catalog aliases(const kernel::Machine& machine) {
  return events::pmu_catalog(machine.roots);
}

// These are never opened: the kernel takes 50 ms to release each.
events::Catalog tracepoints(const kernel::Machine& machine) {
  return events::tracepoint_catalog(machine.roots);
}

template <events::TableKind kind>
events::Catalog from_tables(const kernel::Machine& machine) {
  return events::table_catalog(machine.roots, kind);
}

events::Catalog pfm_names(const kernel::Machine& machine) {
  events::Catalog generic = hardware(machine);
  return generic.entries.empty() ? std::move(generic) : events::pfm_catalog();
}

events::Catalog forms(const kernel::Machine& /*machine*/) {
  return {{{"rHEX", "", "a raw code of the CPU's PMU: r1a8"},
           {"PMU/TERM=VALUE,.../", "", "the fields of a PMU's format: cpu/event=0xa8,umask=1/"},
           {"mem:ADDR[/LEN][:rwx]", "", "a breakpoint: mem:0x404028/8:w"},
           {"uprobe:FILE:FUNCTION", "", "calls of a function; uretprobe: counts its returns"},
           {"usdt:FILE:PROVIDER:NAME", "", "a USDT marker: `forge-stat list ./app` shows them"},
           {"kprobe:FUNCTION", "", "calls of a kernel function; kretprobe: counts its returns"}}};
}

events::Catalog metrics(const kernel::Machine& /*machine*/) {
  events::Catalog catalog;
  for (const metrics::NamedFormula& metric : metrics::builtin_metrics()) {
    catalog.entries.push_back(
        {std::string(metric.name), "", fmt::format("{}: {}", metric.about, metric.formula)});
  }
  return catalog;
}

struct Section {
  std::string_view title;
  std::string_view kind_words;
  events::Catalog (*read)(const kernel::Machine&);
  bool has_names = true;
};

constexpr std::array<Section, 12> kSections{{
    {"Tool events", "event events tool", tools},
    {"Software events", "event events sw software", software},
    {"Hardware events", "event events hw hardware", hardware},
    {"Cache events", "event events cache hwcache", caches},
    {"PMU events", "event events pmu", aliases},
    {"Vendor events", "event events pmu vendor", from_tables<events::TableKind::events>},
    {"Tracepoints", "event events tracepoint tracepoints", tracepoints},
    {"libpfm4 events", "event events pfm", pfm_names},
    {"Events by number or by place", "event events raw", forms, false},
    {"Metrics, for -M", "metric metrics metricgroup metricgroups", metrics},
    {"Vendor metrics, for -M", "metric metrics", from_tables<events::TableKind::metrics>},
    {"Metric groups, for -M", "metric metrics metricgroup metricgroups",
     from_tables<events::TableKind::metric_groups>},
}};

bool is_called(const Section& section, std::string_view word) {
  const auto known = words(section.kind_words);
  return std::ranges::find(known, word) != known.end();
}

// What the patterns ask for. With none, that is everything.
class Selection {
 public:
  explicit Selection(std::span<const std::string> patterns) {
    for (const std::string& typed : patterns) {
      const std::string pattern = lower(typed);
      const bool is_kind = std::ranges::any_of(
          kSections, [&](const Section& one) { return is_called(one, pattern); });
      (is_kind ? kinds_ : names_).push_back(pattern);
    }
  }

  [[nodiscard]] bool takes_all_of(const Section& section) const {
    return (kinds_.empty() && names_.empty()) ||
           std::ranges::any_of(kinds_,
                               [&](const std::string& kind) { return is_called(section, kind); });
  }

  [[nodiscard]] bool searches() const { return !names_.empty(); }

  // Only the tables' entries have details, and descriptions that are worth a search.
  [[nodiscard]] bool takes(const events::CatalogEntry& entry) const {
    return matches(entry.name) || matches(entry.alias) ||
           (!entry.details.empty() && (mentions(entry.about) || mentions(entry.details)));
  }

 private:
  [[nodiscard]] bool mentions(std::string_view text) const {
    const std::string folded = lower(text);
    return std::ranges::any_of(
        names_, [&](const auto& pattern) { return folded.find(pattern) != folded.npos; });
  }

  [[nodiscard]] bool matches(std::string_view name) const {
    const std::string folded = lower(name);
    return !name.empty() && std::ranges::any_of(names_, [&](const auto& pattern) {
      return events::is_glob(pattern) ? events::glob_matches(pattern, folded)
                                      : folded.find(pattern) != folded.npos;
    });
  }

  std::vector<std::string> kinds_;
  std::vector<std::string> names_;
};

std::string bare_names(const events::Catalog& catalog) {
  std::string text;
  for (const events::CatalogEntry& entry : catalog.entries) {
    text += printable(entry.name) + "\n";
    if (!entry.alias.empty()) text += entry.alias + "\n";
  }
  return text;
}

std::string described(std::string_view title, const events::Catalog& catalog, bool verbose) {
  std::string text = fmt::format("{}:\n", title);
  for (const events::CatalogEntry& entry : catalog.entries) {
    const std::string names =
        printable(entry.alias.empty() ? entry.name : entry.name + " OR " + entry.alias);
    text += entry.about.empty() ? fmt::format("  {}\n", names)
                                : fmt::format("  {:<34} {}\n", names, printable(entry.about));
    if (!verbose || entry.details.empty()) continue;
    for (const std::string_view line : split(entry.details, '\n'))
      text += fmt::format("      {}\n", printable(line));
  }
  if (!catalog.problem.empty()) {
    text +=
        fmt::format("  # {}: {}\n", catalog.entries.empty() ? "none" : "left out", catalog.problem);
  } else if (catalog.entries.empty()) {
    text += "  # none\n";
  }
  return text;
}

// What a pattern asks of a file, such as "uprobe:./app". Empty if it names none.
std::vector<std::string> file_queries(const std::string& pattern) {
  if (const auto name = events::ProbePointName::parse(pattern); name && !name->file.empty())
    return {pattern};
  // No event's name starts as a path does, but "msr/" is a pattern even beside such a folder.
  const bool is_path =
      pattern.starts_with("./") || pattern.starts_with("../") ||
      (pattern.find('/') != pattern.npos && same_file(pattern, pattern) && file_exists(pattern));
  if (!is_path) return {};
  return {"uprobe:" + pattern, "usdt:" + pattern};
}

void list(std::span<const std::string> patterns, bool names_only, bool verbose,
          const kernel::Machine& machine) {
  std::vector<std::string> blocks;
  std::vector<std::string> others;
  for (const std::string& pattern : patterns) {
    const std::vector<std::string> queries = file_queries(pattern);
    if (queries.empty()) others.push_back(pattern);
    for (const std::string& query : queries) {
      const events::ProbePointName name = *events::ProbePointName::parse(query);
      const events::Catalog catalog = probe_points::file_catalog(name);
      const std::string title = fmt::format(
          "{} of {}",
          name.kind == events::ProbePointName::Kind::marker ? "USDT markers" : "Functions",
          printable(name.file));
      blocks.push_back(names_only ? bare_names(catalog) : described(title, catalog, verbose));
    }
  }
  const Selection selection(others);
  std::map<std::string, Names> unsearched;  // The titles, by the reason.
  for (const Section& section : kSections) {
    if (others.empty() && !patterns.empty()) break;
    const bool whole = selection.takes_all_of(section);
    if ((!whole && !selection.searches()) || (names_only && !section.has_names)) continue;
    events::Catalog catalog = section.read(machine);
    if (catalog.entries.empty() && !catalog.problem.empty()) {
      unsearched[catalog.problem].emplace_back(section.title);
    }
    std::erase_if(catalog.entries, [&](const events::CatalogEntry& entry) {
      return !whole && !selection.takes(entry);
    });
    if (catalog.entries.empty() && (names_only || !whole)) continue;
    blocks.push_back(names_only ? bare_names(catalog) : described(section.title, catalog, verbose));
  }
  if (blocks.empty()) {
    std::string reasons;
    for (const auto& [problem, titles] : unsearched)
      reasons += fmt::format("\n  {}: {}", join(titles, "; "), problem);
    tell_user(fmt::format("nothing that this machine can count matches {}{}",
                          quote(join(patterns, " ")), reasons));
  }
  print_to_stdout(join(blocks, names_only ? "" : "\n"));
}

struct ListOptions {
  bool names_only = false;
  bool verbose = false;
  Help help = Help::none;
};

std::vector<FlagSection> list_flags(ListOptions& options) {
  return {{"Options",
           {{"names", 0, "", "print only the names and aliases, one a line",
             set(options.names_only), kOurs},
            {"verbose", 'v', "", "also print the vendors' long descriptions and definitions",
             set(options.verbose), kOurs},
            help_flag(options.help)}}};
}

}  // namespace

std::vector<std::string> list_spellings() {
  ListOptions unused;
  return spellings_of(list_flags(unused));
}

int list_command(std::span<const std::string> words, const kernel::Machine& machine) {
  ListOptions options;
  const CommandLine line{std::string(kUsage), list_flags(options)};
  const std::vector<std::string> patterns = line.parse(words);
  if (options.help != Help::none) {
    print_to_stdout(line.help(options.help));
  } else {
    list(patterns, options.names_only, options.verbose, machine);
  }
  return 0;
}

}  // namespace forge_stat::cli
