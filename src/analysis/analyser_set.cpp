#include "analysis/analyser_set.hpp"

#include <algorithm>

#include "result/codes.hpp"

namespace forge_stat::analysis {

#define ANALYSER(make_request) std::unique_ptr<AnalyserRequest> make_request();
#include "analysis/analysers.def"
#undef ANALYSER

AnalyserRequests analyser_requests() {
  AnalyserRequests requests;
#define ANALYSER(make_request) requests.push_back((make_request)());
#include "analysis/analysers.def"  // NOLINT(readability-duplicate-include)
#undef ANALYSER
  return requests;
}

std::vector<Flag> flags_of(const AnalyserRequests& requests) {
  std::vector<Flag> flags;
  for (const auto& request : requests) {
    for (Flag& flag : request->flags()) flags.push_back(std::move(flag));
  }
  return flags;
}

std::vector<FileUse> files_of(const AnalyserRequests& requests) {
  std::vector<FileUse> files;
  for (const auto& request : requests) {
    if (auto file = request->file()) files.push_back(std::move(*file));
  }
  return files;
}

AnalyserSet::AnalyserSet(const AnalyserRequests& requests, bool with_summary,
                         const Names& left_out) {
  for (const auto& request : requests) {
    if (std::ranges::count(left_out, request->name()) > 0) continue;
    const bool asked_for = request->wanted() || (with_summary && request->name() == kSummary);
    const auto user = std::ranges::find_if(requests, [&](const auto& other) {
      return other->wanted() && other->uses(request->name());
    });
    if (!asked_for && user == requests.end()) continue;
    analysers_.push_back(request->make(asked_for ? "" : (*user)->name(), analysers_));
    asked_for_.push_back(asked_for);
  }
}

bool AnalyserSet::declare(const trace::EventType& event) {
  bool reads_fields = false;
  for (const auto& analyser : analysers_) reads_fields |= analyser->declare(event);
  return reads_fields;
}

void AnalyserSet::finish(const trace::TraceFacts& facts, const Focus& focus, Result& result) {
  add_unique(result.diagnostics, facts.diagnostics);
  Sections all;
  bool shows_pids = false;
  std::optional<std::uint64_t> window_ns;
  for (std::size_t index = 0; index < analysers_.size(); ++index) {
    const SectionPtr section =
        analysers_[index]->finish({facts, focus, all, result.diagnostics, window_ns});
    if (!section) continue;
    all.push_back(section);
    if (asked_for_[index]) result.sections.push_back(section);
    if (const SectionPtr more = analysers_[index]->appendix()) result.sections.push_back(more);
    shows_pids = shows_pids || analysers_[index]->shows_pids();
  }
  if (facts.hides_pids && shows_pids) result.diagnostics.push_back(kPidsHidden());
  // A recording has no counts to give the elapsed time.
  if (!facts.window && window_ns) result.table.elapsed_ns = *window_ns;
  result.timed = facts.window || window_ns;
}

Diagnostics AnalyserSet::write_files(const FileContext& context) {
  Diagnostics diagnostics;
  for (const auto& analyser : analysers_) add_unique(diagnostics, analyser->write_file(context));
  return diagnostics;
}

}  // namespace forge_stat::analysis
