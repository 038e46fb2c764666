// Tells which files make up one job, and what is wrong with it.

#include <climits>
#include <set>

#include "base/clock.hpp"
#include "base/escape.hpp"
#include "base/text.hpp"
#include "forge_stat/error.hpp"
#include "saved/job_codes.hpp"
#include "saved/rank_pool.hpp"

namespace forge_stat::saved {
namespace {

constexpr std::size_t kMostRanges = 20;
constexpr std::size_t kMostGroups = 8;

using Ranges = std::vector<std::pair<std::uint64_t, std::uint64_t>>;

std::string ranges_text(const Ranges& ranges) {
  Names texts;
  for (const auto& [first, last] : std::span(ranges).first(std::min(ranges.size(), kMostRanges)))
    texts.push_back(first == last ? fmt::format("{}", first) : fmt::format("{}-{}", first, last));
  const bool one = ranges.size() == 1 && ranges[0].first == ranges[0].second;
  return fmt::format("rank{} {}{}", one ? "" : "s", join(texts, ", "),
                     ranges.size() > kMostRanges ? " and more" : "");
}

// name_list() is slow for thousands of different names.
Names paths_of(const RankFiles& files) {
  Names paths;
  for (const RankFile* file : std::span(files).first(std::min(files.size(), kMostGroups)))
    paths.push_back(file->path);
  return paths;
}

// "'Xeon' in ranks 0-3; 'EPYC' in rank 4", or nothing if they all agree.
template <typename Describe>
std::string differences(const RankFiles& files, const Describe& describe) {
  const std::vector<RankFiles> groups = groups_of(files, describe);
  Names texts;
  for (const RankFiles& group : std::span(groups).first(std::min(groups.size(), kMostGroups)))
    texts.push_back(fmt::format("{} in {}", describe(*group.front()), ranks_text(group)));
  if (groups.size() > kMostGroups)
    texts.push_back(fmt::format("and {} more", groups.size() - kMostGroups));
  return join(texts, "; ");
}

// Without the launcher's id, the program and the number of ranks are all that tell jobs apart.
std::string job_text(const RankPool& pool, const RankFile& file) {
  const JobPlace& place = file.place();
  const std::vector<std::string>& command = pool.settings[file.setting].command;
  std::string text = !place.job.empty() ? "job " + quote(place.job)
                                        : "a run of " + quote(command.empty() ? "" : command[0]);
  if (!place.rank) return text + " without ranks";
  return place.ranks ? fmt::format("{} with {} ranks", text, *place.ranks) : text;
}

// A folder that was used twice holds the whole of the later job, and the rest of the earlier one.
auto merit_of(const RankFiles& job) {
  std::set<std::optional<std::uint64_t>> ranks;
  std::int64_t newest = 0;
  for (const RankFile* file : job) {
    ranks.insert(file->place().rank);
    newest = std::max(newest, file->written_ns);
  }
  const JobPlace& place = job.front()->place();
  const bool whole = place.rank && ranks.size() >= place.ranks.value_or(0);
  return std::tuple(place.rank.has_value(), whole && job.size() > 1, job.size(), whole, newest);
}

void drop_repeated_ranks(RankFiles& job, Diagnostics& diagnostics) {
  std::ranges::sort(job, {}, [](const RankFile* file) {
    const JobPlace& place = file->place();
    return std::tuple(place.rank, place.rank ? -file->written_ns : 0, std::string_view(file->path));
  });
  RankFiles repeated;
  RankFiles kept;
  for (const RankFile* file : job) {
    const bool again =
        !kept.empty() && file->place().rank && kept.back()->place().rank == file->place().rank;
    (again ? repeated : kept).push_back(file);
  }
  if (!repeated.empty()) diagnostics.push_back(kRanksRepeated(paths_of(repeated)));
  job = std::move(kept);
}

void diagnose_missing(const RankFiles& job, Diagnostics& diagnostics) {
  const JobPlace& last = job.back()->place();
  if (!last.rank) {
    Names hosts;
    for (const RankFiles& group :
         groups_of(job, [](const RankFile& file) { return file.place().host; })) {
      if (group.size() > 1) hosts.push_back(group.front()->place().host);
    }
    if (!hosts.empty()) diagnostics.push_back(kHostsRepeated(hosts));
    return;
  }
  const std::uint64_t size = std::max(last.ranks.value_or(0), *last.rank + 1);
  Ranges missing;
  std::uint64_t next = 0;
  for (const RankFile* file : job) {
    if (*file->place().rank > next) missing.emplace_back(next, *file->place().rank - 1);
    next = *file->place().rank + 1;
  }
  if (next < size) missing.emplace_back(next, size - 1);
  if (!missing.empty())
    diagnostics.push_back(kRanksMissing(size - job.size(), size, ranges_text(missing)));
}

void diagnose_times(const RankFiles& job, Diagnostics& diagnostics) {
  // For a slow launcher, and between hosts for their clocks too.
  constexpr std::int64_t kSlackNs = 2 * kSecond;
  constexpr double kSlackBetweenHostsNs = 58.0 * kSecond;
  const RankFile& newest = *std::ranges::max(job, {}, &RankFile::written_ns);
  if (!newest.place().job.empty() || !newest.elapsed_ns) return;
  const std::size_t runs =
      newest.counts.empty() ? 1 : std::max<std::size_t>(newest.counts[0].runs.size(), 1);
  const double began = static_cast<double>(newest.written_ns - kSlackNs) -
                       std::max(static_cast<double>(*newest.elapsed_ns) * static_cast<double>(runs),
                                static_cast<double>(newest.session_ns));
  RankFiles early = job;
  std::erase_if(early, [&](const RankFile* file) {
    const bool elsewhere = file->place().host != newest.place().host;
    return static_cast<double>(file->written_ns) + (elsewhere ? kSlackBetweenHostsNs : 0) >= began;
  });
  if (!early.empty()) diagnostics.push_back(kRanksApart(ranks_text(early)));
}

void diagnose_differences(const RankPool& pool, const RankFiles& job, Diagnostics& diagnostics) {
  using Describe = std::function<std::string(const RankFile&)>;
  RankFiles failed = job;
  std::erase_if(failed, [](const RankFile* file) { return file->exit_status == 0; });
  const Describe status = [](const RankFile& file) {
    return fmt::format("status {}", file.exit_status);
  };
  if (!failed.empty()) diagnostics.push_back(kRanksFailed(differences(failed, status)));

  RankFiles cut_off = job;
  std::erase_if(cut_off, [&](const RankFile* file) {
    const Scope& scope = pool.settings[file->setting].scope;
    return scope.timeout_ms + scope.interval_count == 0;
  });
  if (!cut_off.empty() && cut_off.size() < job.size())
    diagnostics.push_back(kRanksCutOff(ranks_text(cut_off)));

  const auto check = [&](const char* what, const Describe& describe) {
    if (groups_of(job, describe).size() > 1)
      diagnostics.push_back(kRanksDiffer(what, differences(job, describe)));
  };
  check("CPUs", [](const RankFile& file) {
    return fmt::format("{} x {}", file.machine.cpus, quote(file.machine.cpu));
  });
  check("targets or time windows", [&](const RankFile& file) {
    const Names flags = pool.settings[file.setting].scope.flags();
    return flags.empty() ? "the whole command" : quote(join(flags, " "));
  });
  check("programs", [&](const RankFile& file) {
    const std::vector<std::string>& command = pool.settings[file.setting].command;
    return quote(command.empty() ? "" : command[0]);
  });
}

}  // namespace

std::string ranks_text(const RankFiles& files) {
  if (!files.front()->place().rank) {
    Names hosts;
    for (const RankFile* file : std::span(files).first(std::min(files.size(), kMostGroups)))
      hosts.push_back(file->place().host);
    return name_list(hosts) + (files.size() > hosts.size() ? " and more" : "");
  }
  Ranges ranges;
  for (const RankFile* file : files) {
    const std::uint64_t rank = *file->place().rank;
    if (ranges.empty() || ranges.back().second + 1 < rank) ranges.emplace_back(rank, rank);
    ranges.back().second = rank;
  }
  return ranges_text(ranges);
}

RankFiles choose_job(const RankPool& pool, const std::optional<std::string>& wanted,
                     Diagnostics& diagnostics) {
  RankFiles all;
  for (const RankFile& file : pool.files) all.push_back(&file);
  std::vector<RankFiles> jobs =
      groups_of(all, [&](const RankFile& file) { return job_text(pool, file); });
  const auto chosen = std::ranges::max_element(jobs, {}, [&](const RankFiles& job) {
    return std::pair(job.front()->place().job == wanted, merit_of(job));
  });
  RankFiles job = std::move(*chosen);
  jobs.erase(chosen);
  if (wanted && job.front()->place().job != wanted) {
    throw Error(fmt::format("--job: no file is from job {}. Most are from {}", quote(*wanted),
                            job_text(pool, *job.front())));
  }
  if (wanted) jobs.clear();  // The user knows of the others.
  for (const RankFiles& other : std::span(jobs).first(std::min(jobs.size(), kMostGroups))) {
    std::string why = fmt::format("{}, where this is {}", job_text(pool, *other.front()),
                                  job_text(pool, *job.front()));
    if (other.size() > kMostGroups) why += fmt::format(". It has {} files here", other.size());
    diagnostics.push_back(kFilesOfAnotherJob(paths_of(other), std::move(why)));
  }
  if (jobs.size() > kMostGroups) {
    diagnostics.push_back(kFilesOfAnotherJob(
        paths_of(jobs[kMostGroups]),
        fmt::format("one of {} further jobs, which are all left out", jobs.size() - kMostGroups)));
  }
  drop_repeated_ranks(job, diagnostics);
  diagnose_missing(job, diagnostics);
  diagnose_times(job, diagnostics);
  diagnose_differences(pool, job, diagnostics);
  return job;
}

std::optional<std::string> what_job_lacks(const Result& result) {
  for (const Diagnostic& each : result.diagnostics) {
    for (const std::string_view code :
         {kRanksMissing.name, kRanksFailed.name, kRankEventsDiffer.name, kFilesUnreadable.name,
          kFilesOfAnotherJob.name, kRanksRepeated.name, kRanksApart.name, kHostsRepeated.name,
          kRanksCutOff.name}) {
      if (each.code == code) return each.message();
    }
  }
  return std::nullopt;
}

}  // namespace forge_stat::saved
