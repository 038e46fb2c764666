#include "events/pmu.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <limits>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "events/glob.hpp"
#include "events/text_error.hpp"

namespace forge_stat::events {
namespace {

constexpr std::string_view kUncorePrefix = "uncore_";

std::string_view without_uncore(std::string_view name) {
  return name.substr(name.starts_with(kUncorePrefix) ? kUncorePrefix.size() : 0);
}

bool is_alias_attribute(std::string_view file) {
  return file.ends_with(".scale") || file.ends_with(".unit") || file.ends_with(".snapshot") ||
         file.ends_with(".per-pkg");
}

std::string must_read(const std::string& path) {
  auto text = read_trimmed(path);
  if (const int code = errno; !text) throw system_error("cannot read " + quote(path), code);
  return std::move(*text);
}

Error malformed(const std::string& path, std::string_view content) {
  return Error(fmt::format("cannot understand {} in {}", brief(content), quote(path)));
}

// x86 and POWER call their one core PMU "cpu", and s390 "cpum_cf". Others have a `cpus` file.
void classify(Pmu& pmu) {
  if (pmu.type == PERF_TYPE_SOFTWARE || pmu.type == PERF_TYPE_TRACEPOINT) {
    pmu.kind = PmuKind::software;
  } else if (pmu.name == "cpu" || pmu.name == "cpum_cf" || file_exists(pmu.path + "/cpus")) {
    pmu.kind = PmuKind::core;
  } else if (auto mask = CpuSet::read(pmu.path + "/cpumask")) {
    pmu.kind = PmuKind::uncore;
    pmu.cpus = std::move(*mask);
  }
}

void mark_hybrid(std::vector<Pmu>& pmus, const std::string& online_path) {
  if (std::ranges::count_if(pmus, &Pmu::is_core) < 2) return;
  const auto online = CpuSet::read(online_path);
  for (Pmu& pmu : pmus) {
    if (!pmu.is_core()) continue;
    pmu.kind = PmuKind::hybrid_core;
    pmu.cpus = CpuSet::read(pmu.path + "/cpus").value_or(CpuSet());
    if (online) pmu.cpus = pmu.cpus.intersect(*online);
  }
}

}  // namespace

std::optional<PmuFormat> PmuFormat::parse(std::string_view text) {
  constexpr std::array<std::string_view, 5> kWords{"config", "config1", "config2", "config3",
                                                   "config4"};
  const auto halves = split(text, ':');
  const auto* word = std::ranges::find(kWords, halves[0]);
  const auto bits = halves.size() == 2 ? CpuSet::parse(halves[1]) : std::nullopt;  // Same notation.
  if (word == kWords.end() || !bits || bits->empty()) return std::nullopt;
  PmuFormat format{static_cast<unsigned>(word - kWords.begin())};
  for (const int bit : *bits) {
    if (bit >= 64) return std::nullopt;
    format.bits |= std::uint64_t{1} << bit;
  }
  return format;
}

std::string_view Pmu::family() const {
  const std::string_view own = without_uncore(name);
  if (is_core()) return own;
  // Units are numbered in decimal, or named after their address in hexadecimal.
  const std::size_t last = own.find_last_not_of("0123456789abcdef");
  if (last != std::string_view::npos && own[last] == '_' && own.size() - last > 4) {
    if (own.find_first_of("0123456789", last) != std::string_view::npos) return own.substr(0, last);
  }
  std::string_view stem = own.substr(0, own.find_last_not_of("0123456789") + 1);
  if (stem.ends_with('_')) stem.remove_suffix(1);
  return stem.empty() ? own : stem;
}

const std::vector<std::string>& Pmu::alias_names() const {
  if (!alias_names_) {
    alias_names_ = list_folder_or_empty(path + "/events");
    std::erase_if(*alias_names_, is_alias_attribute);
  }
  return *alias_names_;
}

const std::vector<std::string>& Pmu::format_names() const {
  if (!format_names_) format_names_ = list_folder_or_empty(path + "/format");
  return *format_names_;
}

const std::string& Pmu::identifier() const {
  if (!identifier_) identifier_ = read_trimmed(path + "/identifier").value_or("");
  return *identifier_;
}

std::optional<PmuAlias> Pmu::alias(std::string_view wanted) const {
  const std::string lowered = lower(wanted);
  for (const std::string& listed : alias_names()) {
    if (listed.size() != lowered.size() || lower(listed) != lowered) continue;
    const auto known = std::ranges::find(aliases_read_, listed, &PmuAlias::name);
    if (known != aliases_read_.end()) return *known;
    const std::string file = path + "/events/" + listed;
    PmuAlias found{listed, must_read(file), read_if_present(file + ".unit").value_or("")};
    found.snapshot = read_integer_if_present(file + ".snapshot").value_or(0) != 0;
    if (const auto text = read_if_present(file + ".scale")) {
      const auto scale = parse_double(*text);
      if (!scale || *scale <= 0) throw malformed(file + ".scale", *text);
      found.scale = *scale;
    }
    return aliases_read_.emplace_back(std::move(found));
  }
  return std::nullopt;
}

std::optional<PmuFormat> Pmu::format(std::string_view wanted) const {
  for (const auto& [term, known] : formats_read_) {
    if (term == wanted) return known;
  }
  const auto listed = std::ranges::find(format_names(), wanted);
  if (listed == format_names().end()) return std::nullopt;
  const std::string file = path + "/format/" + *listed;
  const std::string text = must_read(file);
  const auto found = PmuFormat::parse(text);
  if (!found) throw malformed(file, text);
  formats_read_.emplace_back(wanted, *found);
  return found;
}

Pmus::Pmus(const Roots& roots)
    : folder_(roots.sysfs + "/bus/event_source/devices/"),
      online_path_(roots.sysfs + "/devices/system/cpu/online") {}

const std::vector<Pmu>& Pmus::all() {
  if (all_) return *all_;
  std::vector<Pmu> pmus;
  for (const std::string& name : list_folder_or_empty(folder_)) {
    Pmu pmu;
    pmu.name = name;
    pmu.path = folder_ + name;
    const auto type = parse_signed(read_if_present(pmu.path + "/type").value_or(""));
    if (!type || *type < 0 || *type > std::numeric_limits<std::uint32_t>::max()) continue;
    pmu.type = static_cast<std::uint32_t>(*type);
    classify(pmu);
    pmus.push_back(std::move(pmu));
  }
  mark_hybrid(pmus, online_path_);
  return all_.emplace(std::move(pmus));
}

std::vector<const Pmu*> Pmus::cores() {
  std::vector<const Pmu*> found;
  for (const Pmu& pmu : all()) {
    // Intel's cpu_core has the type of raw events. It is the main one, so it goes first.
    if (pmu.is_core()) found.insert(pmu.type == PERF_TYPE_RAW ? found.begin() : found.end(), &pmu);
  }
  return found;
}

bool Pmus::is_hybrid() {
  if (!hybrid_) hybrid_ = !file_exists(folder_ + "cpu") && cores().size() > 1;
  return *hybrid_;
}

std::vector<const Pmu*> Pmus::matching(std::string_view pattern) {
  std::vector<const Pmu*> found;
  for (const Pmu& pmu : all()) {
    const std::string_view own = without_uncore(pmu.name);
    if (pmu.name == pattern || own == pattern) return {&pmu};
    const bool matches = is_glob(pattern)
                             ? glob_matches(pattern, pmu.name) || glob_matches(pattern, own)
                             : pmu.family() == without_uncore(pattern);
    if (matches) found.push_back(&pmu);
  }
  return found;
}

const Pmu* Pmus::with_type(std::uint32_t type) {
  const auto found = std::ranges::find(all(), type, &Pmu::type);
  return found != all().end() ? &*found : nullptr;
}

}  // namespace forge_stat::events
