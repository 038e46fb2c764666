#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "saved/formulas.hpp"
#include "saved/saved.hpp"

namespace forge_stat::saved {

// What one file has for one row. All that files have in common is kept once, in a RankPool.
struct RankCount {
  std::size_t kind = 0;
  EventCount count;
  bool lacks_raw = false;
  bool lacks_times = false;
  long double amount = 0;
  std::vector<std::optional<long double>> runs;  // Amounts. Empty for a single run.
};

struct RankFile {
  std::string path;
  std::int64_t written_ns = 0;  // Since 1970.
  MachineInfo machine;
  std::size_t setting = 0;
  std::size_t metric_set = 0;
  int exit_status = 0;
  std::optional<std::uint64_t> elapsed_ns;
  std::uint64_t session_ns = 0;
  std::optional<CpuTimes> command_times;
  std::vector<RankCount> counts;
  std::vector<std::size_t> diagnostics;

  [[nodiscard]] const JobPlace& place() const { return machine.place; }
  [[nodiscard]] std::pair<std::optional<std::uint64_t>, std::string_view> order() const {
    return {place().rank, path};
  }
};

using RankFiles = std::vector<const RankFile*>;

// Values that are each kept once, and known by their position.
template <typename Key, typename Value>
class Interned {
 public:
  template <typename Make>
  std::size_t add(Key key, const Make& make) {
    const auto known = positions_.find(key);
    if (known != positions_.end()) return known->second;
    values_.push_back(make());
    return positions_[std::move(key)] = values_.size() - 1;
  }
  const Value& operator[](std::size_t position) const { return values_[position]; }

 private:
  std::map<Key, std::size_t> positions_;
  std::vector<Value> values_;
};

// The files of many ranks, in little memory. Events are numbered alike in all of them.
struct RankPool {
  // A row without its values. Kinds of one line differ in how they were counted.
  struct Kind {
    Row row;
    std::size_t line = 0;
  };
  // How a rank was run.
  struct Setting {
    std::vector<std::string> command;
    std::string subject;
    Scope scope;
    Aggregation aggregation = Aggregation::all;
    Origin origin = Origin::forge_stat;
    Names sections;
  };
  struct MetricSet {
    BoundMetrics bound;
    Names unbound;  // Those that cannot be computed again.
  };

  void add(std::string path, std::int64_t written_ns, Saved saved);

  std::vector<RankFile> files;
  Interned<std::string, Kind> kinds;
  Interned<std::string, Setting> settings;
  Interned<std::string, MetricSet> metric_sets;
  Interned<std::string, Diagnostic> diagnostics;

 private:
  using Numbers = std::map<std::size_t, std::size_t>;  // From a file's events to the pool's.

  Numbers number_events(const Table& table);
  RankCount count_of(const Row& row, std::size_t event, const Scope& scope);
  std::size_t add_metrics(const Table& table, const Numbers& numbers);

  std::map<std::tuple<std::string, std::string, std::size_t>, std::size_t> events_;
  std::map<std::tuple<std::size_t, std::string, std::string>, std::size_t> lines_;
};

// The files of the one job to report, in the order of their ranks. Adds a warning for the files
// that it leaves out, and for what is wrong with the job. Throws Error if `wanted` names no job.
RankFiles choose_job(const RankPool& pool, const std::optional<std::string>& wanted,
                     Diagnostics& diagnostics);

// Adds up their counts, and computes the metrics from the sums.
Result merge_ranks(const RankPool& pool, const RankFiles& files, Aggregation rows_by);

// "ranks 1-3, 7", or the hosts of files that have no rank.
std::string ranks_text(const RankFiles& files);

// The files by some property of theirs, with the largest group first.
template <typename Property>
std::vector<RankFiles> groups_of(const RankFiles& files, const Property& property) {
  std::map<std::decay_t<decltype(property(*files.front()))>, std::size_t> positions;
  std::vector<RankFiles> groups;
  for (const RankFile* file : files) {
    const auto [entry, added] = positions.try_emplace(property(*file), groups.size());
    if (added) groups.emplace_back();
    groups[entry->second].push_back(file);
  }
  std::ranges::sort(groups, {}, [](const RankFiles& group) {
    return std::pair(SIZE_MAX - group.size(), group.front()->order());
  });
  return groups;
}

}  // namespace forge_stat::saved
