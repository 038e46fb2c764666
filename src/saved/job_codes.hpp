#pragma once

#include "result/diagnostic.hpp"

// What merging can find wrong with a job.
namespace forge_stat::saved {

inline constexpr Code<std::uint64_t, std::uint64_t, std::string> kRanksMissing{
    "ranks_missing", Severity::warning, "{} of {} ranks left no result, so the sums lack them: {}"};
inline constexpr Code<std::string> kRanksFailed{
    "ranks_failed", Severity::warning,
    "the sums include ranks that failed, and may not have done all their work: {}"};
inline constexpr Code<std::string> kRanksCutOff{"ranks_cut_off", Severity::warning,
                                                "a time limit ended {}, but not the others"};
inline constexpr Code<Names, std::string> kFilesOfAnotherJob{
    "files_of_another_job", Severity::warning, "{} left out, as from another job: {}"};
inline constexpr Code<Names, std::string> kFilesUnreadable{"files_unreadable", Severity::warning,
                                                           "{} left out: {}"};
inline constexpr Code<Names> kRanksRepeated{"ranks_repeated", Severity::warning,
                                            "{} left out: a newer file has the same rank"};
inline constexpr Code<std::string> kRanksApart{
    "ranks_apart", Severity::warning,
    "the sums may mix jobs, which have no ids: {} ended long before the last file's run began"};
inline constexpr Code<Names> kHostsRepeated{
    "hosts_repeated", Severity::warning,
    "several files without a rank are from {}, and all are added up: remove any of an earlier run"};
inline constexpr Code<std::string, std::string> kRanksDiffer{"ranks_differ", Severity::warning,
                                                             "the ranks differ in their {}: {}"};
inline constexpr Code<Names, std::string> kRankEventsDiffer{
    "rank_events_differ", Severity::warning,
    "{} missing from {}, or counted there in another way: the sum is of the others, and feeds no "
    "metric"};
inline constexpr Code<Names, std::string> kRankMetricsLeftOut{"rank_metrics_left_out",
                                                              Severity::warning, "{} left out: {}"};
inline constexpr Code<Names> kRankFormulasDiffer{
    "rank_formulas_differ", Severity::warning,
    "{} computed as most ranks did: the others have another formula, or other constants"};
inline constexpr Code<Names> kOncePerHost{"once_per_host", Severity::note,
                                          "{} counted once for each host, by the rank that ran "
                                          "longest there: each rank saw the whole machine"};
inline constexpr Code<Names> kRankSectionsLeftOut{
    "rank_sections_left_out", Severity::note,
    "{} cannot be added up over ranks: report one rank's file to see it"};
inline constexpr Code<std::uint64_t> kRankNotesLeftOut{
    "rank_notes_left_out", Severity::warning,
    "further notes and warnings in the ranks' own files: {}"};

}  // namespace forge_stat::saved
