#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "base/text.hpp"
#include "events/machines.hpp"
#include "events/resolver.hpp"
#include "tables/writing.hpp"

namespace forge_stat {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

// Any bytes give entries, or an error that names a file of the table.
template <typename Work>
void survives(const Roots& roots, Work work) {
  const std::string message = error_of(work);
  require(message == "no error" || message.find(roots.tables) != std::string::npos);
}

void read_all(const tables::Table& table) {
  for (const tables::TableEvent& event : table.events()) {
    require(!event.name.empty() && !event.terms.empty() && event.scale.factor > 0);
  }
  for (const tables::TableMetric& metric : table.metrics()) require(!metric.formula.empty());
}

void check_table(std::string_view text) {
  static const TempFolder folder;
  static const Roots roots = with_x86_table(folder, two_socket_machine(folder), "[]");
  for (const char* name : {"lake/all.json", "lake/counter.json", "lake/metricgroups.json",
                           "standard.json", "mapfile.csv"}) {
    folder.write(fmt::format("tables/x86/{}", name), text);
  }
  survives(roots, [&] { tables::Tables(roots).model(); });
  const tables::Table table(roots.tables, tables::Architecture::x86, {"lake"});
  survives(roots, [&] { read_all(table); });
  survives(roots, [&] { (void)table.metrics_named("m"); });
  survives(roots, [&] { (void)table.metrics_in_group("g"); });
  survives(roots, [&] { (void)table.group_descriptions(); });
  survives(roots, [&] { (void)table.counter_totals(); });

  if (lower(text).find("e.f") == std::string::npos) return;
  with_x86_table(folder, roots, text);
  survives(roots, [&] { events::Resolver(roots).try_resolve("e.f"); });
}

}  // namespace
}  // namespace forge_stat

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  forge_stat::check_table({reinterpret_cast<const char*>(data), size});
  return 0;
}
