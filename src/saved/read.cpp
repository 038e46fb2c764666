#include <sys/stat.h>

#include <cerrno>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "report/saved/saved_result.hpp"
#include "saved/job_codes.hpp"
#include "saved/perf_files.hpp"
#include "saved/rank_pool.hpp"
#include "trace/perf_format.hpp"

namespace forge_stat::saved {
namespace {

// Damage to one of our documents must be reported as such.
bool is_one_document(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  text = trim(text);
  if (!text.empty() && !text.starts_with('{') && !text.starts_with('[')) return false;
  return text.find("\"schema\"") != text.npos || text.find("\"counter-value\"") == text.npos;
}

Saved read_one(const std::string& path) {
  const auto content = read_file(path == "-" ? "/dev/stdin" : path, report::kMaxSavedBytes);
  if (!content) {
    const int error = errno;
    throw Error(error == EFBIG ? fmt::format("it is too large: the limit is {} MiB",
                                             report::kMaxSavedBytes >> 20)
                               : errno_text(error),
                error);
  }
  Saved saved = parse_saved(*content);
  Result& result = saved.result;
  if (result.command.empty() && result.subject.empty()) result.subject = quote(result.title = path);
  return saved;
}

bool is_folder(const std::string& path) {
  struct stat about{};
  return stat(path.c_str(), &about) == 0 && S_ISDIR(about.st_mode);
}

void add_to_pool(const std::string& path, bool was_named, RankPool& pool) {
  struct stat about{};
  // Opening a FIFO that happens to lie in the folder would never return.
  if (stat(path.c_str(), &about) == 0 && !was_named && !S_ISREG(about.st_mode))
    throw Error("it is not a regular file");
  constexpr auto kNs = static_cast<std::int64_t>(kSecond);
  pool.add(path, about.st_mtim.tv_sec * kNs + about.st_mtim.tv_nsec, read_one(path));
}

// One rank's damaged file must not cost the report on all the others.
void add_folder(const std::string& folder, RankPool& pool, Diagnostics& diagnostics) {
  constexpr std::size_t kMostNamed = 20;
  const auto names = list_folder(folder);
  if (!names) throw system_error("cannot read " + quote(folder), errno);
  std::size_t failures = 0;
  for (const std::string& name : *names) {
    if (!name.ends_with(".json") || name.starts_with('.')) continue;
    const std::string path = folder + (folder.ends_with('/') ? "" : "/") + name;
    try {
      add_to_pool(path, false, pool);
    } catch (const Error& error) {
      if (++failures <= kMostNamed)
        add_for_name(diagnostics, kFilesUnreadable({}, error.what()), path);
    }
  }
  if (failures > kMostNamed) {
    diagnostics.push_back(kFilesUnreadable(
        {folder + "/*.json"}, fmt::format("{} more cannot be read", failures - kMostNamed)));
  }
}

}  // namespace

Unreadable::Unreadable(const std::string& path, const Error& error)
    : Error(fmt::format("cannot read {}: {}", quote(path), error.what()), error.code()),
      cause(error.what()) {}

Saved parse_saved(std::string_view content) {
  if (content.starts_with(trace::kPerfMagic) || content.starts_with("2ELIFREP"))
    return parse_perf_record(content);
  if (is_one_document(content)) {
    Saved saved;
    saved.result = report::parse_saved_result(content, &saved.intervals);
    return saved;
  }
  trace::MemorySource bytes(content);
  trace::PeekSource source(bytes);
  trace::LineReader lines(source);
  if (!content.starts_with("\xff\xfe") && !content.starts_with("\xfe\xff"))
    return parse_perf_text(lines);
  std::string text;  // It was UTF-16.
  while (const auto line = lines.next()) text.append(*line).append("\n");
  return parse_saved(text);
}

Diagnostics warnings_of_reading(const Result& result) {
  Diagnostics found;
  for (const Diagnostic& each : result.diagnostics) {
    const std::string_view code = each.code;
    const bool of_job =
        code.starts_with("rank") || code.starts_with("files_") || code == kHostsRepeated.name;
    if (each.is_warning() &&
        (of_job || code == kLinesSkipped.name || code == kPerfMeanInDoubt.name))
      found.push_back(each);
  }
  return found;
}

Saved read_saved(std::span<const std::string> paths, const MergeOptions& options) {
  const bool merges = paths.size() > 1 || options.rows_by != Aggregation::all || options.job;
  RankPool pool;
  Diagnostics diagnostics;
  for (const std::string& path : paths) {
    if (is_folder(path)) {
      add_folder(path, pool, diagnostics);
      continue;
    }
    try {
      if (!merges) return read_one(path);
      add_to_pool(path, true, pool);
    } catch (const Error& error) {
      throw Unreadable(path, error);
    }
  }
  if (pool.files.empty()) {
    throw Error(fmt::format("{} has no results of --export-dir, whose names end in .json{}",
                            quote(paths.front()),
                            diagnostics.empty() ? "" : ". " + diagnostics.front().message()));
  }
  Saved saved{
      merge_ranks(pool, choose_job(pool, options.job, diagnostics), options.rows_by), {}, true};
  Diagnostics& all = saved.result.diagnostics;
  all.insert(all.begin(), diagnostics.begin(), diagnostics.end());
  return saved;
}

}  // namespace forge_stat::saved
