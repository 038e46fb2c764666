#include "metrics/linker.hpp"

#include <algorithm>

#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "metrics/metric_catalog.hpp"

namespace forge_stat::metrics {
namespace {

// The event of "EVENT:R" or "pmu/EVENT/R", which stand for its retirement latency. Otherwise empty.
std::string_view event_of_latency(std::string_view name) {
  if (!name.ends_with(":R") && !name.ends_with("/R")) return {};
  name.remove_suffix(2);
  name.remove_prefix(name.find('/') + 1);
  return name.substr(0, name.find(','));
}

}  // namespace

Expression Linker::value_of(const VendorMetric& metric) {
  return pool_.extract(link_metric(metric));
}

Expression Linker::threshold_of(const VendorMetric& metric) {
  return pool_.extract(link_text(metric, metric.entry.threshold, "threshold"));
}

Expression Linker::value_of(const Formula& typed, const events::Pmu* core) {
  return pool_.extract(link_typed(typed, core, definitions_.size()));
}

void Linker::define(const std::string& name, const Formula& typed) {
  definitions_.push_back({name, typed});
}

bool Linker::is_event(std::string_view name) {
  auto known = events_.find(name);
  if (known == events_.end())
    known = events_.emplace(name, facts_.resolver().try_resolve(name).has_value()).first;
  return known->second;
}

bool Linker::is_metric(std::string_view name) {
  return std::ranges::count(definitions_, name, &Definition::name) > 0 ||
         builtin_metric(name).formula || !metrics_named(facts_, name).empty();
}

std::size_t Linker::link_metric(const VendorMetric& metric) {
  const tables::TableMetric& entry = metric.entry;
  const void* const names = metric.own ? static_cast<const void*>(metric.own.get()) : metric.table;
  Key key{names, entry.pmu, metric.core, entry.name};
  if (const auto known = linked_.find(key); known != linked_.end()) return known->second;

  const auto earlier = std::ranges::find(chain_, entry.name);
  if (earlier != chain_.end()) {
    std::string circle;
    for (auto name = earlier; name != chain_.end(); ++name) circle += tables::excerpt(*name) + ", ";
    throw tables::damaged(entry.place, fmt::format("these metrics depend on each other: {}{}",
                                                   circle, tables::excerpt(entry.name)));
  }
  if (chain_.size() == kMaxChain) {
    throw tables::damaged(entry.place,
                          fmt::format("more than {} metrics each depend on the next", kMaxChain));
  }
  chain_.push_back(entry.name);
  const std::size_t result = link_text(metric, entry.formula, "formula");
  chain_.pop_back();
  linked_.emplace(std::move(key), result);
  return result;
}

std::size_t Linker::link_text(const VendorMetric& metric, std::string_view text,
                              std::string_view what) {
  const auto blaming_the_table = [&](auto work) {
    try {
      return work();
    } catch (const Error& error) {
      throw tables::damaged(metric.entry.place,
                            fmt::format("in the {} of {}: {}", what,
                                        tables::excerpt(metric.entry.name), error.what()));
    }
  };
  const Formula formula = blaming_the_table([&] { return Formula::of_table(text); });
  return pool_.add(formula, [&](Operation operation, const std::string& name) {
    if (operation == Operation::name) return link_name(metric, name);
    if (operation != Operation::is_cpu) return link_fact(operation, name, metric.core);
    return blaming_the_table([&] { return link_fact(operation, name, metric.core); });
  });
}

std::size_t Linker::link_name(const VendorMetric& user, const std::string& name) {
  const void* const names = user.own ? static_cast<const void*>(user.own.get()) : user.table;
  Key key{names, user.entry.pmu, user.core, name};
  if (const auto known = linked_.find(key); known != linked_.end()) return known->second;
  const auto other = user.neighbour(name);
  const std::size_t result = other ? link_metric(*other) : link_event(name, user.core, true);
  linked_.emplace(std::move(key), result);
  return result;
}

std::size_t Linker::link_typed(const Formula& typed, const events::Pmu* core, std::size_t visible) {
  return pool_.add(typed, [&](Operation operation, const std::string& name) {
    if (operation == Operation::name) return link_typed_name(name, core, visible);
    if (operation == Operation::literal) {
      const std::vector<std::string> names = MachineFacts::literal_names();
      if (std::ranges::count(names, name) == 0) {
        throw Error(
            fmt::format("unknown constant {}: choose from {}", quote(name), join(names, ", ")));
      }
    }
    if (operation == Operation::source_count) facts_.resolver().resolve(name);  // For its error.
    return link_fact(operation, name, core);
  });
}

std::size_t Linker::link_typed_name(const std::string& name, const events::Pmu* core,
                                    std::size_t visible) {
  if (is_event(name)) return link_event(name, core, false);
  for (std::size_t index = visible; index-- > 0;) {
    if (definitions_[index].name != name) continue;
    const auto known = linked_definitions_.find({index, core});
    if (known != linked_definitions_.end()) return known->second;
    const std::size_t result = link_typed(definitions_[index].formula, core, index);
    linked_definitions_.emplace(std::pair(index, core), result);
    return result;
  }
  if (const auto builtin = builtin_metric(name).formula) return link_typed(*builtin, core, 0);
  const std::vector<VendorMetric> vendors = metrics_named(facts_, name);
  for (const VendorMetric& metric : vendors) {
    if (core == nullptr || metric.core == nullptr || metric.core == core)
      return link_metric(metric);
  }
  if (!vendors.empty())
    return pool_.assume({{}, fmt::format("{} has no metric {}", core->name, quote(name)), true});
  return link_event(name, core, false);  // Resolving it will say what is wrong.
}

std::size_t Linker::link_event(const std::string& name, const events::Pmu* core, bool from_table) {
  const std::string_view sampled = event_of_latency(name);
  if (sampled.empty() || (!from_table && is_event(name))) {
    const bool hybrid = core != nullptr && core->kind == events::PmuKind::hybrid_core;
    return pool_.operand({name, hybrid ? core->name : "", from_table});
  }
  for (const auto& [event, pmus] : facts_.resolver().table_events().named(sampled)) {
    if (!event.retirement_latency || (core != nullptr && std::ranges::count(pmus, core) == 0))
      continue;
    return pool_.assume({event.retirement_latency,
                         "a retirement latency is the table's mean, and is not measured"});
  }
  return pool_.assume({{},
                       "a retirement latency is needed, which only sampling can measure; Intel's "
                       "newer tables give a mean"});
}

std::size_t Linker::link_fact(Operation operation, const std::string& name,
                              const events::Pmu* core) {
  events::Resolver& resolver = facts_.resolver();
  if (operation == Operation::has_event) return pool_.number(resolver.knows(name) ? 1 : 0);
  if (operation == Operation::is_cpu) {
    const tables::CpuId& cpu = resolver.tables().cpu(core != nullptr ? core->cpus : CpuSet());
    return pool_.number(cpu.matches(name) ? 1 : 0);
  }
  if (operation == Operation::source_count) {
    std::size_t sources = 0;
    for (const auto& group :
         resolver.try_resolve(name).value_or(std::vector<events::EventGroup>())) {
      for (const events::Event& event : group.members)
        sources += event.tool ? 1 : event.encodings.size();
    }
    return pool_.number(static_cast<double>(sources));
  }
  const std::optional<double> value = facts_.literal(name, core);
  if (value > 1 && name.starts_with("#num_") && facts_.target().per_location) {
    return pool_.assume(
        {value, fmt::format("{} is that of the whole machine, though each row covers only a part",
                            quote(name))});
  }
  return value ? pool_.number(*value)
               : pool_.assume({{}, fmt::format("this machine does not give {}", quote(name))});
}

}  // namespace forge_stat::metrics
