// Adds up the counts of a job's ranks.

#include <set>

#include "base/escape.hpp"
#include "base/text.hpp"
#include "metrics/recipe.hpp"
#include "report/saved/saved_result.hpp"
#include "result/region_rows.hpp"
#include "saved/job_codes.hpp"
#include "saved/rank_pool.hpp"

namespace forge_stat::saved {
namespace {

struct Part {
  const RankFile* file;
  const RankCount* count;
};
using Parts = std::vector<Part>;

// Run by run, if all have the same runs. Otherwise their means.
std::vector<std::optional<long double>> summed_runs(const Parts& parts) {
  std::vector<std::optional<long double>> sums(parts.front().count->runs.size(), 0);
  long double of_means = 0;
  for (const auto& [file, count] : parts) {
    of_means += count->amount;
    if (count->runs.size() != sums.size() ||
        std::ranges::count(count->runs, std::optional<long double>()) > 0)
      sums.clear();
    for (std::size_t run = 0; run < sums.size(); ++run) *sums[run] += *count->runs[run];
  }
  if (sums.empty()) sums.emplace_back(of_means);
  return sums;
}

void add_up(const Parts& parts, Row& row) {
  row.count = {};
  RankSpread& spread = *row.ranks;
  for (const auto& [file, count] : parts) {
    row.count.raw += count->count.raw;
    row.count.enabled_ns += count->count.enabled_ns;
    row.count.running_ns += count->count.running_ns;
    row.count.resolution_ns += count->count.resolution_ns;
    row.count.markers += count->count.markers;
    row.count.lacks_calls = row.count.lacks_calls || count->count.lacks_calls;
    row.lacks_raw = row.lacks_raw || count->lacks_raw;
    row.lacks_times = row.lacks_times || count->lacks_times;
    const auto amount = static_cast<double>(count->amount);
    if (spread.count == 0 || amount < spread.min) spread.min = amount;
    if (spread.count++ > 0 && amount <= spread.max) continue;
    spread.max = amount;
    spread.max_rank = file->place().rank;
    spread.max_host = file->place().host;
  }
  report::set_runs(row, summed_runs(parts));
  row.count.set_resolution(row.count.resolution_ns);
  spread.mean = static_cast<double>(row.amount() / spread.count);
}

using RanksByRegion = std::map<std::string, std::set<const RankFile*>, std::less<>>;

// Whether the id starts with a process or a thread, such as "solver-361/", which no other rank has.
bool is_one_tasks(std::string_view id, const RanksByRegion& regions) {
  std::size_t end = 0;
  while (end < id.size() && id[end] != '/') end += id[end] == '\\' ? 2 : 1;
  const std::string_view first = id.substr(0, end);
  const std::size_t dash = first.rfind('-');
  return !regions.contains(first) && dash != std::string_view::npos &&
         parse_unsigned(first.substr(dash + 1)).has_value();
}

class RankAdder {
 public:
  RankAdder(const RankPool& pool, const RankFiles& job) : pool_(pool) {
    const auto lead = [](const RankFiles& group) {
      return std::ranges::max(group, {}, [](const RankFile* file) { return file->elapsed_ns; });
    };
    for (const RankFiles& host :
         groups_of(job, [](const RankFile& file) { return file.place().host; })) {
      host_leads_.insert(lead(host));
      const auto cpus = [&](const RankFile& file) {
        return scope_of(file).cpus ? scope_of(file).cpus->to_string() : "none";
      };
      for (const RankFiles& group : groups_of(host, cpus)) cpu_leads_.insert(lead(group));
    }
    for (const RankFile* file : job) {
      for (const RankCount& count : file->counts)
        has_uncore_ = has_uncore_ || kind_of(count).whole_machine;
    }
  }

  // The rows of these files together. Their ids begin with `id`.
  void add_rows(const RankFiles& files, const std::string& id, bool with_spread, Table& table,
                Diagnostics& diagnostics) const {
    std::map<std::size_t, Parts> lines;
    std::map<std::size_t, std::set<const RankFile*>> holders;  // Of each event.
    RanksByRegion entered;
    for (const RankFile* file : files) {
      for (const RankCount& count : file->counts) {
        holders[kind_of(count).event].insert(file);
        if (kind_of(count).aggregate.is_region) entered[kind_of(count).aggregate.id].insert(file);
        if (takes_part(*file, kind_of(count), with_spread)) {
          lines[pool_.kinds[count.kind].line].push_back({file, &count});
        } else {
          add_for_name(diagnostics, kOncePerHost({}), kind_of(count).key.label());
        }
      }
    }
    for (const auto& [line, parts] : lines) {
      RankFiles absent;
      Row& row = table.rows.emplace_back(sum_of(parts, absent));
      if (row.aggregate.is_region && !is_one_tasks(row.aggregate.id, entered))
        count_others_as_0(files, entered[row.aggregate.id], row);
      const std::set<const RankFile*>& holding = holders[row.event];
      for (const RankFile* file :
           holding.size() < files.size() ? std::span(files) : std::span<const RankFile* const>()) {
        const bool stayed_out = row.aggregate.is_region && marks_regions(*file) &&
                                !entered[row.aggregate.id].contains(file);
        if (!holding.contains(file) && !stayed_out && takes_part(*file, row, with_spread))
          absent.push_back(file);
      }
      if (!id.empty())
        row.aggregate.id = row.aggregate.id.empty() ? id : id + "/" + row.aggregate.id;
      row.ranks->absent = row.count.counted() ? absent.size() : 0;
      if (row.ranks->absent > 0) {
        std::ranges::sort(absent, {}, [](const RankFile* file) { return file->place().rank; });
        add_for_name(diagnostics, kRankEventsDiffer({}, ranks_text(absent)), row.key.label());
      }
      if (!with_spread) row.ranks.reset();
    }
  }

 private:
  [[nodiscard]] const Row& kind_of(const RankCount& count) const {
    return pool_.kinds[count.kind].row;
  }
  [[nodiscard]] const Scope& scope_of(const RankFile& file) const {
    return pool_.settings[file.setting].scope;
  }

  [[nodiscard]] bool marks_regions(const RankFile& file) const {
    return pool_.settings[file.setting].aggregation == Aggregation::region;
  }

  // A rank that never entered a region has counted a true 0 there, which is the worst imbalance.
  void count_others_as_0(const RankFiles& files, const std::set<const RankFile*>& entered,
                         Row& row) const {
    if (!row.count.counted() || entered.size() == files.size()) return;
    RankSpread& spread = *row.ranks;
    for (const RankFile* file : files) {
      if (entered.contains(file) || !marks_regions(*file)) continue;
      if (std::ranges::any_of(file->diagnostics, [&](std::size_t each) {
            return says_regions_left_out(pool_.diagnostics[each]);
          })) {
        row.count.lacks_calls = true;
        continue;
      }
      ++spread.count;
      spread.min = 0;
    }
    spread.mean = static_cast<double>(row.amount() / spread.count);
  }

  // Beside an uncore event the clock is the host's too, so that a bandwidth is that of one host.
  [[nodiscard]] bool takes_part(const RankFile& file, const Row& row, bool in_a_sum) const {
    if (row.whole_machine || (in_a_sum && has_uncore_ && row.key.tool == Tool::duration_time))
      return host_leads_.contains(&file);
    return !scope_of(file).cpus || cpu_leads_.contains(&file);
  }

  // Of those that counted it in the commonest way. The rest are `absent`.
  Row sum_of(const Parts& parts, RankFiles& absent) const {
    std::map<std::size_t, std::size_t> uses;
    std::size_t usual = parts.front().count->kind;
    for (const auto& [file, count] : parts) {
      if (count->count.counted() && ++uses[count->kind] > uses[usual]) usual = count->kind;
    }
    Row row = pool_.kinds[usual].row;
    row.ranks.emplace();
    Parts counted;
    for (const Part& part : parts) {
      if (part.count->count.counted() && part.count->kind == usual) {
        counted.push_back(part);
      } else if (part.count->count.status != Status::not_counted || !row.some_cores_only) {
        absent.push_back(part.file);  // But a rank need never run on one type of core.
      }
    }
    if (!counted.empty()) add_up(counted, row);
    return row;
  }

  const RankPool& pool_;
  std::set<const RankFile*> host_leads_;
  std::set<const RankFile*> cpu_leads_;  // Of the ranks of a host that counted the same CPUs.
  bool has_uncore_ = false;
};

BoundMetrics metrics_of_job(const RankPool& pool, const RankFiles& job, Diagnostics& diagnostics) {
  BoundMetrics all;
  std::map<std::pair<std::string, std::size_t>, std::string> recipes;
  for (const RankFiles& group :
       groups_of(job, [](const RankFile& file) { return file.metric_set; })) {
    const RankPool::MetricSet& set = pool.metric_sets[group.front()->metric_set];
    std::map<std::string, std::size_t> repeats;  // One for each cgroup.
    for (const metrics::BoundMetric& metric : set.bound) {
      const std::string label = metric.blank.label();
      const std::string recipe = metrics::recipe_of(metric);
      const auto [known, added] = recipes.try_emplace({label, repeats[label]++}, recipe);
      if (added) all.push_back(metric);
      if (known->second != recipe) add_for_name(diagnostics, kRankFormulasDiffer({}), label);
    }
    for (const std::string& name : set.unbound) {
      add_for_name(
          diagnostics,
          kRankMetricsLeftOut({}, "the files do not say how to compute that from the sums"), name);
    }
  }
  return all;
}

// A diagnostic that not every rank has says whose it is.
void add_ranks_diagnostics(const RankPool& pool, const RankFiles& job, Diagnostics& diagnostics) {
  constexpr std::size_t kMostShown = 20;
  std::map<std::size_t, RankFiles> owners;
  for (const RankFile* file : job) {
    for (const std::size_t each : file->diagnostics) owners[each].push_back(file);
  }
  std::size_t seen = 0;
  for (const auto& [position, files] : owners) {
    if (++seen > kMostShown) continue;
    Diagnostic& each = diagnostics.emplace_back(pool.diagnostics[position]);
    if (files.size() >= job.size()) continue;
    each.arguments = {fmt::format("{}: {}", ranks_text(files), each.message())};
    each.wording = "{}";
  }
  if (seen > kMostShown) diagnostics.push_back(kRankNotesLeftOut(seen - kMostShown));

  std::set<std::string> sections;
  for (const RankFile* file : job) {
    const Names& own = pool.settings[file->setting].sections;
    sections.insert(own.begin(), own.end());
  }
  if (!sections.empty())
    diagnostics.push_back(kRankSectionsLeftOut({sections.begin(), sections.end()}));
}

Result outline_of_job(const RankPool& pool, const RankFiles& job) {
  const RankFile& usual = *groups_of(job, [](const RankFile& file) { return file.setting; })[0][0];
  const RankPool::Setting& setting = pool.settings[usual.setting];
  Result result;
  result.command = setting.command;
  result.title = join(setting.command, " ");
  result.scope = setting.scope;
  result.aggregation = setting.aggregation;
  result.origin = setting.origin;
  result.machine = usual.machine;
  result.machine.place = {};
  result.command_times.emplace();
  std::set<std::string_view> hosts;
  for (const RankFile* file : job) {
    hosts.insert(file->place().host);
    if (result.exit_status == 0) result.exit_status = file->exit_status;
    result.timed = result.timed && file->elapsed_ns;
    result.table.elapsed_ns =
        result.timed ? std::max(result.table.elapsed_ns, *file->elapsed_ns) : 0;
    if (!file->command_times) result.command_times.reset();
    if (!result.command_times) continue;
    result.command_times->user_ns += file->command_times->user_ns;
    result.command_times->system_ns += file->command_times->system_ns;
  }
  result.subject = fmt::format(
      "{}, {} on {}", setting.subject.empty() ? quote(result.title) : setting.subject,
      plural(job.size(), usual.place().rank ? "rank" : "file"), plural(hosts.size(), "host"));
  return result;
}

}  // namespace

Result merge_ranks(const RankPool& pool, const RankFiles& files, Aggregation rows_by) {
  Result result = outline_of_job(pool, files);
  const RankAdder adder(pool, files);
  adder.add_rows(files, "", true, result.table, result.diagnostics);
  if (rows_by != Aggregation::all) {
    const auto id_of = [&](const RankFile& file) {
      if (rows_by == Aggregation::host) return file.place().host;
      return file.place().rank ? fmt::format("{}", *file.place().rank) : file.path;
    };
    std::vector<RankFiles> groups = groups_of(files, id_of);
    std::ranges::sort(groups, {}, [](const RankFiles& group) { return group[0]->order(); });
    result.aggregation = rows_by;
    result.table.rows.clear();
    for (const RankFiles& group : groups) {
      Diagnostics known;  // The whole job's sums have shown them.
      adder.add_rows(group, id_of(*group.front()), rows_by == Aggregation::host, result.table,
                     known);
    }
  }
  compute_metrics(result.table, metrics_of_job(pool, files, result.diagnostics));
  add_ranks_diagnostics(pool, files, result.diagnostics);
  return result;
}

}  // namespace forge_stat::saved
