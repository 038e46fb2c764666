#include "count/passes.hpp"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include "base/format.hpp"
#include "base/text.hpp"
#include "count/group_probe.hpp"
#include "count/leaders.hpp"
#include "result/codes.hpp"

namespace forge_stat::count {
namespace {

using Positions = std::vector<std::size_t>;  // Among the events as typed, in ascending order.

bool contains_cgroup(std::string_view outer, std::string_view inner) {
  const auto bare = [](std::string_view name) {
    name.remove_prefix(std::min(name.find_first_not_of('/'), name.size()));
    return name.substr(0, name.find_last_not_of('/') + 1);
  };
  outer = bare(outer);
  inner = bare(inner);
  return outer.empty() ||
         (inner.starts_with(outer) && (inner.size() == outer.size() || inner[outer.size()] == '/'));
}

// Puts each typed group, or each piece of one that is too large, in the first pass with room.
class PassPacker {
 public:
  PassPacker(kernel::Kernel& kernel, Plan& whole) : kernel_(kernel), whole_(whole) {}

  void pack() {
    for (std::size_t event = 0; event < whole_.events.size(); ++event) {
      if (event > 0 && whole_.events[event].typed_group != whole_.events[event - 1].typed_group) {
        place_piece();
      }
      if (competes(event)) add_competitor(event);
      piece_.push_back(event);
    }
    place_piece();
  }

  [[nodiscard]] std::size_t passes() const { return competitors_of_pass_.size(); }

 private:
  // An event that would not run even alone is not worth a pass.
  bool competes(std::size_t event) {
    const std::vector<events::Encoding>& encodings = whole_.events[event].event.encodings;
    return !encodings.empty() && encodings.front().kind != events::PmuKind::software &&
           fit({event});
  }

  void add_competitor(std::size_t event) {
    Positions grown = competitors_;
    grown.push_back(event);
    if (!competitors_.empty() && !fit(grown)) {
      // The planner has reported the splits that it made.
      if (whole_.group_of(event) == whole_.group_of(competitors_.back())) {
        add_unique(whole_.diagnostics, kGroupSplitByPass({whole_.events[event].event.name}));
      }
      place_piece();
    }
    competitors_.push_back(event);
  }

  void place_piece() {
    std::size_t pass = 0;
    while (!competitors_.empty() && pass < passes() && !fit(with_competitors_in(pass))) ++pass;
    if (pass == passes()) competitors_of_pass_.emplace_back();
    for (const std::size_t event : std::exchange(competitors_, {}))
      competitors_of_pass_[pass].push_back(event);
    for (const std::size_t event : std::exchange(piece_, {})) whole_.events[event].pass = pass + 1;
  }

  // Events of separate cgroups never want the counters at the same moment.
  [[nodiscard]] Positions with_competitors_in(std::size_t pass) const {
    Positions all = competitors_of_pass_[pass];
    std::erase_if(all, [&](std::size_t placed) {
      return std::ranges::none_of(competitors_, [&](std::size_t competitor) {
        const std::string& one = whole_.events[placed].event.cgroup;
        const std::string& other = whole_.events[competitor].event.cgroup;
        return contains_cgroup(one, other) || contains_cgroup(other, one);
      });
    });
    all.insert(all.end(), competitors_.begin(), competitors_.end());
    return all;
  }

  bool fit(const Positions& events) {
    const auto left_out = [&](const KernelGroup::Member& member) {
      return !std::ranges::binary_search(events, member.event);
    };
    std::vector<KernelGroup> groups;
    for (const KernelGroup& group : whole_.groups) {
      if (std::ranges::all_of(group.members, left_out)) continue;
      std::erase_if(groups.emplace_back(group).members, left_out);
      choose_leader(whole_, groups.back());
    }
    return run_together(kernel_, whole_, groups);
  }

  kernel::Kernel& kernel_;
  Plan& whole_;
  Positions piece_;
  Positions competitors_;  // Those of the piece that need a counter or a debug register.
  std::vector<Positions> competitors_of_pass_;
};

Diagnostic describe_passes(const Plan& whole, std::size_t passes) {
  std::vector<std::vector<int>> numbers(passes);  // Of the events, from 1.
  for (std::size_t event = 0; event < whole.events.size(); ++event) {
    numbers[whole.events[event].pass - 1].push_back(static_cast<int>(event) + 1);
  }
  std::vector<std::string> parts;
  for (const std::vector<int>& own : numbers) {
    parts.push_back(fmt::format("pass {} has event{} {}", parts.size() + 1,
                                own.size() > 1 ? "s" : "", join_ranges(own, ", ")));
  }
  return kPasses(passes, join(parts, "; "));
}

}  // namespace

std::vector<Plan> split_into_passes(kernel::Kernel& kernel, const attach::Target& target,
                                    Plan& whole) {
  PassPacker packer(kernel, whole);
  packer.pack();
  std::vector<Plan> passes;
  std::size_t groups = 0;
  for (std::size_t pass = 1; pass <= packer.passes(); ++pass) {
    Plan& plan = passes.emplace_back(
        plan_without(kernel, target, whole, [pass](std::size_t, attach::PlannedEvent& planned) {
          return planned.in_other_pass = planned.pass != pass;
        }));
    plan.first_group = groups;
    groups += plan.groups.size();
  }
  if (passes.size() > 1) whole.diagnostics.push_back(describe_passes(whole, passes.size()));
  return passes;
}

void merge_pass(Table& merged, const Table& later, std::size_t pass) {
  std::map<std::pair<std::size_t, std::string>, std::vector<Row>> counted;
  for (const Row& row : later.rows) {
    if (row.pass == pass) counted[{row.event, row.aggregate.id}].push_back(row);
  }
  std::vector<Row> rows;
  for (Row& row : merged.rows) {
    if (row.pass != pass) {
      rows.push_back(std::move(row));
    } else if (auto own = counted.extract({row.event, row.aggregate.id})) {
      rows.insert(rows.end(), own.mapped().begin(), own.mapped().end());
    }
  }
  // Those of threads that have started since the first pass.
  for (const auto& [place, own] : counted) rows.insert(rows.end(), own.begin(), own.end());
  merged.rows = std::move(rows);
}

}  // namespace forge_stat::count
