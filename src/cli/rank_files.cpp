#include "cli/rank_files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "base/atomic_file.hpp"
#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/terminal.hpp"
#include "report/saved/saved_result.hpp"
#include "session/job_place.hpp"

namespace forge_stat::cli {
namespace {

// Every rank does this at once, so a folder may appear at any moment.
void make_shared_folder(const std::string& folder) {
  for (std::size_t end = 0; end != std::string::npos;) {
    end = folder.find('/', end + 1);
    const std::string part = folder.substr(0, end);
    if (access(part.c_str(), F_OK) != 0 && mkdir(part.c_str(), 0777) != 0 && errno != EEXIST)
      throw system_error("--export-dir: cannot make the folder " + quote(part), errno);
  }
}

// As "out.3" or "rank003" has 3.
bool has_number(std::string_view path, std::uint64_t number) {
  constexpr std::string_view kDigits = "0123456789";
  for (std::size_t at = 0; (at = path.find_first_of(kDigits, at)) != path.npos;) {
    const std::string_view digits = path.substr(at, path.find_first_not_of(kDigits, at) - at);
    if (parse_unsigned(digits) == number) return true;
    at += digits.size();
  }
  return false;
}

}  // namespace

RankExport::RankExport(const std::string& folder) : folder_(folder) {
  make_shared_folder(folder);
  JobPlace place = session::own_job_place();
  std::ranges::replace(place.host, '/', '_');
  stem_ = fmt::format("{}/{}", folder,
                      place.host.empty() || place.host[0] == '.' ? "_" + place.host : place.host);
  if (place.rank) stem_ += fmt::format(".rank{}", *place.rank);
  const AtomicFile trial(stem_ + ".json");
  earlier_ = file_version(stem_ + ".json");
}

void RankExport::write(const Result& result) const {
  // Only processes of this host and without a rank can want the same name. They take turns.
  Fd lock;
  if (!result.machine.place.rank) lock.reset(::open(folder_.c_str(), O_RDONLY | O_CLOEXEC));
  constexpr int kMostWaits = 500;
  for (int waits = 0; lock && waits < kMostWaits; ++waits) {
    if (flock(lock.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) break;
    usleep(10'000);
  }
  const std::string now = file_version(stem_ + ".json");
  const bool taken = !now.empty() && now != earlier_;
  AtomicFile file(taken ? fmt::format("{}.pid{}.json", stem_, getpid()) : stem_ + ".json");
  report::export_json(result, file);
}

void warn_of_shared_files(const StatOptions& options) {
  std::vector<FileUse> files = written_files(options);
  std::erase_if(files,
                [&](const FileUse& file) { return file.flag == "-o" && options.output.append; });
  if (std::ranges::none_of(files, [](const FileUse& file) { return file.path.has_value(); }))
    return;
  const JobPlace place = session::own_job_place();
  if (!place.rank || place.ranks == 1U) return;
  for (const auto& [flag, path] : files) {
    struct stat about{};
    if (!path || standard_stream_named(*path) >= 0 || path->starts_with("/dev/fd/") ||
        (stat(path->c_str(), &about) == 0 && !S_ISREG(about.st_mode))) {
      continue;
    }
    // A wrapper script has given each rank a name of its own.
    if (has_number(*path, *place.rank) || has_number(*path, getpid()) ||
        has_number(*path, getppid()))
      continue;
    tell_user(fmt::format(
        "warning: rank {} writes {} {}, and other ranks that do so will overwrite it: use "
        "--export-dir DIR and then `forge-stat report DIR`, or put the rank in the name",
        *place.rank, flag, quote(*path)));
  }
}

}  // namespace forge_stat::cli
