#include "tables/entries.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "tables/json_objects.hpp"

namespace forge_stat::tables {
namespace {

using NamePair = std::pair<std::string_view, std::string_view>;

// Fields, and the terms of a PMU's format that they set.
constexpr std::array<NamePair, 12> kTermFields{{
    {"CounterMask", "cmask"},
    {"Invert", "inv"},
    {"EdgeDetect", "edge"},
    {"AnyThread", "any"},
    {"PortMask", "ch_mask"},
    {"FCMask", "fc_mask"},
    {"NodeType", "type"},
    {"RdWrMask", "rdwrmask"},
    {"EnAllCores", "enallcores"},
    {"EnAllSlices", "enallslices"},
    {"SliceId", "sliceid"},
    {"ThreadMask", "threadmask"},
}};

// Intel's tables give these events no code, because they have counters of their own. The kernel
// knows them by the code of the general event that counts the same.
constexpr std::array<NamePair, 6> kFixedEvents{{
    {"inst_retired.any", "event=0xc0"},
    {"inst_retired.any_p", "event=0xc0"},
    {"cpu_clk_unhalted.thread", "event=0x3c"},
    {"cpu_clk_unhalted.core", "event=0x3c"},
    {"cpu_clk_unhalted.thread_any", "event=0x3c,any=0x1"},
    {"cpu_clk_unhalted.ref", "event=0x0,umask=0x3"},
}};

// The units whose PMU is not just "uncore_" and their own name.
constexpr std::array<NamePair, 8> kUnitPmus{{
    {"L3PMC", "amd_l3"},
    {"DFPMC", "amd_df"},
    {"UMCPMC", "amd_umc"},
    {"CBO", "uncore_cbox"},
    {"SBO", "uncore_sbox"},
    {"QPI LL", "uncore_qpi"},
    {"UPI LL", "uncore_upi"},
    {"iMPH-U", "uncore_arb"},
}};

std::string_view look_up(std::span<const NamePair> pairs, std::string_view name) {
  const auto found = std::ranges::find(pairs, name, &NamePair::first);
  return found != pairs.end() ? found->second : "";
}

Error bad_field(const JsonObject& object, std::string_view key, std::string_view expected) {
  return damaged(object.place,
                 fmt::format("{} is {}, which is not {}", key, excerpt(object[key]), expected));
}

// 0 if the field is absent. A list names alternatives, of which the first will do.
std::uint64_t number_in(const JsonObject& object, std::string_view key) {
  const std::string_view text = object[key];
  if (text.empty()) return 0;
  const auto number = parse_unsigned(trim(text.substr(0, text.find(','))), 0);
  if (!number) throw bad_field(object, key, "a number");
  return *number;
}

std::vector<std::string> names_in(std::string_view text) {
  std::vector<std::string> names;
  for (const std::string_view piece : split(text, ';')) {
    if (!trim(piece).empty()) names.emplace_back(trim(piece));
  }
  return names;
}

std::string pmu_of(const JsonObject& object, Architecture architecture) {
  const std::string_view unit = object["Unit"];
  if (unit.empty() || unit == "core" || unit == "cpu") return "";
  if (architecture != Architecture::x86 || unit.starts_with("cpu_")) return std::string(unit);
  const std::string_view known = look_up(kUnitPmus, unit);
  return known.empty() ? "uncore_" + lower(unit) : std::string(known);
}

ScaleUnit scale_of(const JsonObject& object) {
  const std::string_view text = object["ScaleUnit"];
  if (text.empty()) return {};
  // The unit may itself start with an e, so the factor is the longest start that is a number.
  constexpr std::size_t kLongestFactor = 40;
  std::size_t size =
      std::min({text.find_first_not_of("0123456789.eE+-"), text.size(), kLongestFactor});
  for (; size > 0; --size) {
    const auto factor = parse_double(text.substr(0, size));
    if (factor > 0.0) return {*factor, std::string(trim(text.substr(size)))};
  }
  throw bad_field(object, "ScaleUnit", "a positive number and a unit");
}

AllowedCounters counters_of(const JsonObject& object) {
  constexpr std::uint64_t kFirstFixed = 32;
  AllowedCounters counters;
  if (object["Counter"].empty()) return counters;
  for (const std::string_view piece : split(object["Counter"], ',')) {
    const auto number = parse_unsigned(trim(piece));
    if (number && *number < kFirstFixed) {
      counters.general |= std::uint32_t{1} << *number;
    } else if (number || lower(trim(piece)).starts_with("fixed")) {
      counters.fixed = true;
    } else {
      return {};  // It does not affect the count, so a form that is new to us is no damage.
    }
  }
  return counters;
}

std::string code_term(const JsonObject& object) {
  if (!object["ConfigCode"].empty()) {
    return fmt::format("config={:#x}", number_in(object, "ConfigCode"));
  }
  if (!object["EventidCode"].empty()) {
    return fmt::format("eventid={:#x}", number_in(object, "EventidCode"));
  }
  return fmt::format("event={:#x}", number_in(object, "EventCode") | number_in(object, "ExtSel")
                                                                         << 8);
}

// The term that sets the model-specific register which some of Intel's events need.
std::string_view register_term(std::uint64_t index) {
  if (index == 0x1a6 || index == 0x1a7) return "offcore_rsp";
  if (index == 0x3f6) return "ldlat";
  return index == 0x3f7 ? "frontend" : "";
}

void set_terms(const JsonObject& object, TableEvent& event) {
  event.terms = code_term(object);
  const auto add = [&](std::string_view term, std::uint64_t value) {
    if (value != 0) event.terms += fmt::format(",{}={:#x}", term, value);
  };
  // Where there are port masks, UMaskExt only repeats them.
  const bool has_ports = number_in(object, "PortMask") != 0 || number_in(object, "FCMask") != 0;
  add("umask", number_in(object, "UMask") | (has_ports ? 0 : number_in(object, "UMaskExt") << 8));
  for (const auto& [key, term] : kTermFields) add(term, number_in(object, key));
  if (!object["Filter"].empty()) event.terms += fmt::format(",{}", object["Filter"]);
  if (const std::uint64_t index = number_in(object, "MSRIndex")) {
    const std::string_view term = register_term(index);
    if (term.empty()) {
      event.problem = fmt::format("it needs register {:#x}, which forge-stat does not know", index);
    } else {
      add(term, number_in(object, "MSRValue"));
    }
  }
  if (const auto fixed = look_up(kFixedEvents, event.name); !fixed.empty()) event.terms = fixed;
}

std::string topic_of(std::string_view file) {
  file = file_name_of(file);
  std::string topic(file.substr(0, file.rfind('.')));
  std::ranges::replace(topic, '-', ' ');
  return topic;
}

Grouping grouping_of(std::string_view constraint) {
  if (constraint.empty()) return Grouping::always;
  if (constraint.find("_NMI") != constraint.npos) return Grouping::without_watchdog;
  return constraint.ends_with("_SMT") ? Grouping::without_smt : Grouping::never;
}

}  // namespace

TableEvent to_event(const JsonObject& object, Architecture architecture) {
  TableEvent event{.name = lower(object["EventName"]),
                   .pmu = pmu_of(object, architecture),
                   .compat = std::string(object["Compat"]),
                   .counters = counters_of(object),
                   .scale = scale_of(object),
                   .per_package = number_in(object, "PerPkg") != 0,
                   .deprecated = number_in(object, "Deprecated") != 0,
                   .retirement_latency = parse_double(object["RetirementLatencyMean"]),
                   .topic = topic_of(object.place.file),
                   .brief = std::string(object["BriefDescription"]),
                   .description = std::string(object["PublicDescription"]),
                   .place = object.place};
  set_terms(object, event);
  return event;
}

TableMetric to_metric(const JsonObject& object, Architecture architecture) {
  if (object["MetricExpr"].empty()) {
    throw damaged(object.place, excerpt(object["MetricName"]) + " has no MetricExpr");
  }
  return {.name = std::string(object["MetricName"]),
          .pmu = pmu_of(object, architecture),
          .compat = std::string(object["Compat"]),
          .formula = std::string(object["MetricExpr"]),
          .threshold = std::string(object["MetricThreshold"]),
          .groups = names_in(object["MetricGroup"]),
          .ungrouped_in = names_in(object["MetricgroupNoGroup"]),
          .default_group = std::string(object["DefaultMetricgroupName"]),
          .grouping = grouping_of(object["MetricConstraint"]),
          .scale = scale_of(object),
          .per_package = number_in(object, "PerPkg") != 0,
          .brief = std::string(object["BriefDescription"]),
          .description = std::string(object["PublicDescription"]),
          .place = object.place};
}

CounterTotals to_counter_totals(const JsonObject& object, Architecture architecture) {
  const auto total = [&](std::string_view key) {
    constexpr std::uint64_t kMostCounters = 1024;
    const std::uint64_t number = number_in(object, key);
    if (number > kMostCounters) throw bad_field(object, key, "a likely number of counters");
    return static_cast<unsigned>(number);
  };
  return {pmu_of(object, architecture), total("CountersNumGeneric"), total("CountersNumFixed")};
}

}  // namespace forge_stat::tables
