#include "session/recording_session.hpp"

#include "report/counts/cells.hpp"
#include "result/codes.hpp"
#include "trace/read_trace.hpp"
#include "trace/time_cut.hpp"

namespace forge_stat::session {
namespace {

constexpr Code<> kTimesMissing{"times_missing", Severity::note,
                               "the samples have no usable times, so there are no rates"};

void require_named_fields(const analysis::Analyser& analyser, const trace::TraceFacts& facts) {
  try {
    analyser.require_all_found();
  } catch (const Error& error) {
    if (facts.without_fields.empty()) throw;
    throw Error(fmt::format(
        "{}\nThe text names no fields of {}: give perf.data, or the text of perf script -F +trace",
        error.what(), name_list(facts.without_fields)));
  }
}

}  // namespace

trace::TraceFacts RecordingSession::read(RunObserver& observer) {
  const auto progress = [&](std::uint64_t done, std::uint64_t total) {
    observer.on_progress(total > 0 ? static_cast<double>(done) / static_cast<double>(total) : -1,
                         fmt::format("{} MB read", done / 1'000'000));
  };
  if (!spec_.skip_ns && !spec_.duration_ns)
    return read_trace(spec_.path, analysers_.sink(), progress);

  trace::TimeCut cut(analysers_.sink(), spec_.skip_ns.value_or(0), spec_.duration_ns);
  trace::TraceFacts facts = read_trace(spec_.path, cut, progress);
  const std::optional<std::uint64_t> length_ns = cut.length_ns();
  if (!length_ns || facts.hides_times)
    throw Error("--skip and --duration need samples with times, and there are none");
  if (spec_.skip_ns > length_ns) {
    throw Error(fmt::format("--skip leaves nothing: the recording lasts {} s",
                            report::seconds_cell(*length_ns)));
  }
  if (facts.lost > 0) facts.diagnostics.push_back(kLossesNotCut());
  return facts;
}

Result RecordingSession::run(RunObserver& observer) {
  trace::TraceFacts facts = read(observer);
  if (facts.hides_times) facts.diagnostics.push_back(kTimesMissing());
  for (const auto& analyser : analysers_) {
    // What a damaged file lacks is no mistake of the user's.
    if (!facts.truncated) require_named_fields(*analyser, facts);
  }
  Result result{.title = spec_.path == "-" ? "standard input" : spec_.path,
                .machine = facts.machine};
  analysers_.finish(facts, {}, result);
  return result;
}

Diagnostics RecordingSession::write_files(const Result& result) {
  return analysers_.write_files({result.title, [] { return ""; }, result.diagnostics});
}

}  // namespace forge_stat::session
