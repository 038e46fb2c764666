#include "metrics/derived_columns.hpp"

#include <array>
#include <map>
#include <string_view>
#include <tuple>

#include "metrics/plausibility.hpp"

namespace forge_stat::metrics {
namespace {

struct Ratio {
  Role of;
  Role to;
  const char* unit;
  bool percent = true;
};

constexpr const char* kRate = "/sec";

constexpr std::array kRatios{
    Ratio{Role::instructions, Role::cycles, "insn per cycle", false},
    Ratio{Role::stalled_frontend, Role::cycles, "frontend cycles idle"},
    Ratio{Role::stalled_backend, Role::cycles, "backend cycles idle"},
    Ratio{Role::branch_misses, Role::branches, "of all branches"},
    Ratio{Role::cache_misses, Role::cache_references, "of all cache refs"},
    Ratio{Role::l1d_load_misses, Role::l1d_loads, "of all L1-dcache accesses"},
    Ratio{Role::l1i_load_misses, Role::l1i_loads, "of all L1-icache accesses"},
    Ratio{Role::llc_load_misses, Role::llc_loads, "of all LL-cache accesses"},
    Ratio{Role::dtlb_load_misses, Role::dtlb_loads, "of all dTLB cache accesses"},
    Ratio{Role::itlb_load_misses, Role::itlb_loads, "of all iTLB cache accesses"},
};

// The rows with a role, of one aggregate and cgroup.
using Neighbours = std::vector<const Row*>;

// A clock runs in every mode, so it suits any levels. A row of the same kernel group is best.
const Row* partner_of(const Row& row, Role role, const Neighbours& neighbours) {
  const auto merit = [&](const Row& other) {
    return std::tuple(other.count.counted(), other.pass == row.pass,
                      other.kernel_group == row.kernel_group);
  };
  const Row* partner = nullptr;
  for (const Row* other : neighbours) {
    const bool comparable = other->core_type == row.core_type && other->per_core == row.per_core &&
                            (role == Role::clock || other->levels == row.levels);
    if (other->role != role || !comparable) continue;
    if (partner == nullptr || merit(*other) > merit(*partner)) partner = other;
  }
  return partner;
}

Metric quotient(const Row& row, const Row& partner, double factor, std::string unit) {
  if (!row.count.counted() || !partner.count.counted() || partner.amount() == 0) {
    return {.unit = std::move(unit)};
  }
  return {.unit = std::move(unit),
          .value = static_cast<double>(row.amount() / partner.amount()) * factor,
          .approximate = !scheduled_together(row, partner)};
}

void shorten_rate(Metric& rate) {
  for (const char* unit : {"K/sec", "M/sec", "G/sec"}) {
    if (*rate.value < 1000) break;
    *rate.value /= 1000;
    rate.unit = unit;
  }
}

std::optional<Metric> derive(const Row& row, const Neighbours& neighbours,
                             std::uint64_t elapsed_ns) {
  if (row.role == Role::calls) return std::nullopt;
  if (row.role == Role::clock) {
    if (row.aggregate.is_region) return std::nullopt;  // The elapsed time is not its own.
    // The elapsed time is that of the first pass.
    Metric busy{.unit = "CPUs utilized", .approximate = row.pass > 1};
    if (row.count.counted() && elapsed_ns > 0) {
      busy.value = static_cast<double>(row.amount() / elapsed_ns);
    }
    return busy;
  }
  for (const Ratio& ratio : kRatios) {
    if (ratio.of != row.role) continue;
    const Row* partner = partner_of(row, ratio.to, neighbours);
    if (partner == nullptr) return std::nullopt;
    Metric metric = quotient(row, *partner, ratio.percent ? 100 : 1, ratio.unit);
    metric.decimals = 2;
    metric.percent = ratio.percent;
    return metric;
  }
  const Row* clock = partner_of(row, Role::clock, neighbours);
  if (clock == nullptr || !row.unit.empty()) return std::nullopt;
  return row.role == Role::cycles ? quotient(row, *clock, 1, "GHz")
                                  : quotient(row, *clock, 1e9, kRate);
}

// For each row that has no metric yet.
std::vector<Metric> derive_all(const Table& table) {
  std::map<std::pair<std::string_view, std::string_view>, Neighbours> neighbours;
  for (const Row& row : table.rows) {
    if (row.role != Role::other && !row.for_topdown)
      neighbours[{row.aggregate.id, row.cgroup}].push_back(&row);
  }
  std::vector<Metric> derived;
  for (const Row& row : table.rows) {
    if (row.key.tool || row.for_topdown || !table.metrics_of(row).empty()) continue;
    if (auto metric = derive(row, neighbours[{row.aggregate.id, row.cgroup}], table.elapsed_ns)) {
      derived.emplace_back(std::move(*metric)).row = &row - table.rows.data();
    }
  }
  return derived;
}

}  // namespace

bool scheduled_together(const Row& a, const Row& b) {
  if (a.pass != b.pass) return false;
  // On a hybrid CPU the number names the group on one type of core; the times speak for the others.
  return (a.kernel_group && a.kernel_group == b.kernel_group &&
          a.count.running_ns == b.count.running_ns) ||
         (a.count.ran_throughout() && b.count.ran_throughout());
}

void add_derived_columns(Table& table) {
  std::vector<Metric> derived = derive_all(table);
  std::erase_if(derived, [](const Metric& metric) { return !metric.value; });
  for (Metric& metric : derived) {
    if (metric.unit == kRate) shorten_rate(metric);
  }
  table.add(std::move(derived));
  mark_impossible_values(table);
}

void add_steady_derived_columns(Table& table) {
  std::vector<Metric> derived = derive_all(table);
  for (Metric& metric : derived) {
    if (metric.unit == kRate) metric.unit = table.rows[metric.row].key.label() + kRate;
  }
  table.add(std::move(derived));
  mark_impossible_values(table);
}

}  // namespace forge_stat::metrics
