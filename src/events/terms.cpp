#include "events/terms.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "events/generic.hpp"
#include "events/text_error.hpp"

namespace forge_stat::events {
namespace {

// Accepted from any event, and without effect on its encoding.
constexpr std::array<std::string_view, 5> kPlainTerms{"name", "period", "freq", "metric-id",
                                                      "percore"};

// perf has these; ignoring them would count something other than what was asked for.
constexpr std::array<std::string_view, 12> kRefusedTerms{
    "inherit", "no-inherit",  "time",      "call-graph",   "stack-size", "max-stack",
    "nr",      "branch_type", "overwrite", "no-overwrite", "aux-output", "aux-sample-size"};

constexpr std::array<std::string_view, 4> kWholeWords{"config", "config1", "config2", "config3"};

constexpr std::array<std::pair<std::string_view, Role>, 15> kKnownAliases{{
    {"cpu-cycles", Role::cycles},
    {"instructions", Role::instructions},
    {"branch-instructions", Role::branches},
    {"branch-misses", Role::branch_misses},
    {"cache-references", Role::cache_references},
    {"cache-misses", Role::cache_misses},
    {"stalled-cycles-frontend", Role::stalled_frontend},
    {"stalled-cycles-backend", Role::stalled_backend},
    {"cpu_cycles", Role::cycles},
    {"inst_retired", Role::instructions},
    {"br_retired", Role::branches},
    {"br_mis_pred_retired", Role::branch_misses},
    {"br_mis_pred", Role::branch_misses},
    {"stall_frontend", Role::stalled_frontend},
    {"stall_backend", Role::stalled_backend},
}};

bool among(std::span<const std::string_view> names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

std::uint64_t numeric_value(const TermSpec& term) {
  if (!term.value) return 1;
  const auto value = parse_unsigned(*term.value, 0);
  if (!value) {
    throw EventTextError(*term.value,
                         fmt::format("the value of {} is not a number", brief(term.key)),
                         "use decimal or 0x hexadecimal, up to 64 bits");
  }
  return *value;
}

void check_plain(const TermSpec& term) {
  if (term.key == "percore") {
    if (numeric_value(term) > 1) throw EventTextError(term.key, "term 'percore' takes 0 or 1");
    return;
  }
  if (term.value.value_or("").empty()) {
    throw EventTextError(term.key, fmt::format("term {} needs a value", brief(term.key)));
  }
  if (term.key == "period" || term.key == "freq") numeric_value(term);
}

EventTextError unknown_term(const TermSpec& term, const Pmu* pmu, TableEvents* tables = nullptr) {
  if (among(kRefusedTerms, term.key)) {
    return {term.key, fmt::format("term {} is not supported", brief(term.key))};
  }
  std::vector<std::string> names(kPlainTerms.begin(), kPlainTerms.end());
  if (pmu == nullptr) {
    return {term.key, fmt::format("term {} does not apply to this event", brief(term.key)),
            suggest(term.key, names, "it takes name, period, freq, percore and metric-id")};
  }
  names.insert(names.end(), kWholeWords.begin(), kWholeWords.end());
  names.insert(names.end(), pmu->format_names().begin(), pmu->format_names().end());
  std::string all = "its terms are " + printable(join(names, ", "));
  names.insert(names.end(), pmu->alias_names().begin(), pmu->alias_names().end());
  if (pmu->is_core()) names.emplace_back("cycles");
  if (tables != nullptr && tables->gives_hints && !term.value) {
    for (const auto& [event, pmus] : tables->all()) {
      if (std::ranges::count(pmus, pmu) > 0) names.push_back(event.name);
    }
    if (const std::string why = tables->why_missing(); !why.empty()) all += ". Also, " + why;
  }
  return {term.key,
          fmt::format("PMU {} has no term or event {}", quote(pmu->name), brief(term.key)),
          suggest(term.key, names, all)};
}

// Where a term's value goes, for config=, config1= and the like too.
std::optional<PmuFormat> field_of(const Pmu& pmu, std::string_view key) {
  for (unsigned word = 0; word < kWholeWords.size(); ++word) {
    if (key == kWholeWords[word]) return PmuFormat{word, ~std::uint64_t{0}};
  }
  return pmu.format(key);
}

void store(const TermSpec& term, PmuFormat field, perf_event_attr& attr) {
  std::uint64_t value = numeric_value(term);
  const std::uint64_t most = ~std::uint64_t{0} >> (64 - std::popcount(field.bits));
  if (value > most) {
    throw EventTextError(term.value.value_or(term.key),
                         fmt::format("the value of {} is too large", brief(term.key)),
                         fmt::format("the maximum is {0} ({0:#x})", most));
  }
  const std::array words{&attr.config, &attr.config1, &attr.config2};
  if (field.word >= words.size()) {
    if (value == 0) return;
    throw EventTextError(term.key, fmt::format("term {} sets config{}, which is not supported",
                                               brief(term.key), field.word));
  }
  auto& word = *words[field.word];
  word &= ~field.bits;
  for (std::uint64_t bits = field.bits; bits != 0; bits &= bits - 1, value >>= 1) {
    word |= (value & 1) << std::countr_zero(bits);
  }
}

// The event that a term names, if it names one: "cycles", or "event=cycles".
std::optional<std::string_view> event_name(const TermSpec& term) {
  if (!term.value || *term.value == "1") return term.key;
  if (term.key == "event") return term.value;
  return std::nullopt;
}

// What the rest of the terms are laid over: an alias, a generic name or a raw code.
struct Base {
  perf_event_attr attr;
  PmuAlias alias;
};

std::optional<Base> base_of(const Pmu& pmu, const TermSpec& term, TableEvents* tables) {
  const auto name = event_name(term);
  if (!name || among(kPlainTerms, *name) || field_of(pmu, *name)) return std::nullopt;
  if (auto alias = pmu.alias(*name)) return Base{kernel::make_attr(pmu.type, 0), std::move(*alias)};
  if (const auto code = raw_code(*name)) return Base{kernel::make_attr(pmu.type, *code)};
  const auto generic = find_generic(*name);
  if (!generic) {
    auto alias =
        tables != nullptr && !parse_unsigned(*name, 0) ? tables->alias(pmu, *name) : std::nullopt;
    if (!alias) return std::nullopt;
    return Base{kernel::make_attr(pmu.type, 0), std::move(*alias)};
  }
  const bool fits = is_generic_hardware(*generic) ? pmu.is_core() : generic->type == pmu.type;
  return fits ? std::optional(Base{*generic}) : std::nullopt;
}

// `place` is where the alias was typed, and `typed` may supply the values that it leaves as "?".
void store_alias(const Pmu& pmu, std::string_view place, std::span<const TermSpec> typed,
                 Base& base) {
  for (const std::string_view piece : split(base.alias.terms, ',')) {
    const auto halves = split(piece, '=');
    TermSpec term{trim(halves.front())};
    if (halves.size() > 1) term.value = trim(halves.back());
    if (term.key.empty() || among(kPlainTerms, term.key)) continue;
    if (term.value == "?") {
      const auto supplies = [&](const TermSpec& other) { return other.key == term.key; };
      if (std::ranges::any_of(typed, supplies)) continue;
      throw EventTextError(place,
                           fmt::format("{} needs a value for {}", brief(place), brief(term.key)),
                           printable(fmt::format("write {}/{},{}=N/", pmu.name, place, term.key)));
    }
    try {
      const auto field = field_of(pmu, term.key);
      if (!field) throw unknown_term(term, &pmu);
      store(term, *field, base.attr);
    } catch (const EventTextError& bad) {
      const std::string source = base.alias.place ? base.alias.place->to_string() : "sysfs";
      throw EventTextError(place,
                           fmt::format("{} defines {} as {}, but {}", source, brief(place),
                                       brief(base.alias.terms), bad.what()),
                           base.alias.place ? "a newer kernel or table may agree on it" : "");
    }
  }
}

void store_fields(const Pmu& pmu, std::span<const TermSpec> terms, TableEvents* tables,
                  perf_event_attr& attr) {
  for (const TermSpec& term : terms) {
    const auto field = field_of(pmu, term.key);
    if (!field) throw unknown_term(term, &pmu, tables);
    if (is_generic_hardware(attr) && field->word == 0) {
      throw EventTextError(term.key,
                           fmt::format("term {} cannot change a generic event", brief(term.key)),
                           "name the event by its code or by an alias of the PMU");
    }
    store(term, *field, attr);
  }
}

}  // namespace

std::optional<std::string_view> chosen_name(std::span<const TermSpec> terms) {
  std::optional<std::string_view> name;
  for (const TermSpec& term : terms) {
    if (term.key == "name") name = term.value;
  }
  return name;
}

void apply_plain_terms(std::span<const TermSpec> terms, Event& event) {
  for (const TermSpec& term : terms) {
    if (term.key == "percore") event.per_core = numeric_value(term) != 0;
    if (term.key != "period" && term.key != "freq") continue;
    event.period = term.key == "period" ? numeric_value(term) : 0;
    event.frequency = term.key == "freq" ? numeric_value(term) : 0;
  }
}

bool knows_terms(const Pmu& pmu, std::span<const TermSpec> terms, TableEvents* tables) {
  return std::ranges::all_of(terms, [&](const TermSpec& term) {
    const bool names_event = term.key == "event" && !parse_unsigned(term.value.value_or("1"), 0);
    return among(kPlainTerms, term.key) || (!names_event && field_of(pmu, term.key)) ||
           base_of(pmu, term, tables);
  });
}

PmuEvent encode_terms(const Pmu& pmu, std::span<const TermSpec> terms, TableEvents* tables) {
  std::optional<Base> base;
  std::vector<TermSpec> whole_words;
  std::vector<TermSpec> fields;
  for (const TermSpec& term : terms) {
    if (among(kPlainTerms, term.key) && !pmu.format(term.key)) {
      check_plain(term);
    } else if (auto named = base_of(pmu, term, tables)) {
      if (base) {
        throw EventTextError(term.key, "these terms name two events",
                             "give each its own pmu/event/");
      }
      store_alias(pmu, event_name(term).value_or(term.key), terms, *named);
      base = std::move(named);
    } else {
      (among(kWholeWords, term.key) ? whole_words : fields).push_back(term);
    }
  }
  if (!base) base = Base{kernel::make_attr(pmu.type, 0)};
  // Whole words go first, so that config= does not wipe a field typed before it.
  const std::uint64_t named_config = base->attr.config;
  store_fields(pmu, whole_words, tables, base->attr);
  store_fields(pmu, fields, tables, base->attr);
  Encoding encoding = encoding_on(pmu, base->attr);
  // A fixed counter takes no filter, and a new code is another event.
  const std::uint64_t changed = named_config ^ base->attr.config;
  if (changed == 0 || ((changed & 0xffff) == 0 && !base->alias.counters.fixed)) {
    encoding.counters = base->alias.counters;
  }
  return {std::move(encoding), std::move(base->alias)};
}

void check_plain_terms(std::span<const TermSpec> terms) {
  for (const TermSpec& term : terms) {
    if (!among(kPlainTerms, term.key)) throw unknown_term(term, nullptr);
    check_plain(term);
  }
}

bool has_only_plain_terms(std::span<const TermSpec> terms) {
  return std::ranges::all_of(terms,
                             [](const TermSpec& term) { return among(kPlainTerms, term.key); });
}

Encoding encoding_on(const Pmu& pmu, perf_event_attr attr) {
  if (!is_generic_hardware(attr)) {
    attr.type = pmu.type;
  } else if (pmu.kind == PmuKind::hybrid_core) {
    attr.config |= std::uint64_t{pmu.type} << kPmuTypeShift;
  }
  return {attr, pmu.kind, pmu.name, pmu.cpus};
}

Role role_on(const Pmu& pmu, const perf_event_attr& attr) {
  if (attr.config1 != 0 || attr.config2 != 0) return Role::other;
  for (const auto& [name, role] : kKnownAliases) {
    try {
      auto alias = pmu.alias(name);
      if (!alias) continue;
      Base base{kernel::make_attr(pmu.type, 0), std::move(*alias)};
      store_alias(pmu, name, {}, base);
      if (base.attr.config == attr.config) return role;
    } catch (const Error&) {
      continue;  // A broken alias matters only to those who name it.
    }
  }
  return Role::other;
}

}  // namespace forge_stat::events
