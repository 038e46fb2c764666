#include "base/atomic_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/format.hpp"

namespace forge_stat::impl {
namespace {

// Even when it is redirected to a file, renaming over that would lose the rest of the stream.
int standard_stream_named(std::string_view path) {
  if (path == "-" || path == "/dev/stdout") return STDOUT_FILENO;
  return path == "/dev/stderr" ? STDERR_FILENO : -1;
}

}  // namespace

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)), destination_(path_) {
  struct stat about{};
  const bool exists = stat(path_.c_str(), &about) == 0;
  if (!exists && (errno != ENOENT || path_.empty())) fail(errno);
  const int standard = standard_stream_named(path_);
  if (standard >= 0 || (exists && (!S_ISREG(about.st_mode) || path_.starts_with("/dev/fd/")))) {
    stream_.reset(standard >= 0 ? fcntl(standard, F_DUPFD_CLOEXEC, 0)
                                : ::open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    if (!stream_) fail(errno);
    return;
  }
  if (exists && access(path_.c_str(), W_OK) != 0) fail(errno);
  std::array<char, PATH_MAX> resolved{};
  if (exists && realpath(path_.c_str(), resolved.data()) != nullptr) destination_ = resolved.data();
  std::string trial;
  create_beside(trial);
  unlink(trial.c_str());
}

Fd AtomicFile::create_beside(std::string& name) const {
  name = fmt::format("{}.forge-stat-{}-{:x}", destination_.substr(0, destination_.rfind('/') + 1),
                     getpid(), monotonic_ns());
  Fd file(::open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file) fail(errno);
  return file;
}

void AtomicFile::write(std::string_view content) {
  if (stream_) {
    if (const int error = write_all(stream_.get(), content)) fail(error);
    return;
  }
  std::string draft;
  Fd file = create_beside(draft);
  struct stat old{};
  if (stat(destination_.c_str(), &old) == 0) fchmod(file.get(), old.st_mode & 0777);
  int error = write_all(file.get(), content);
  if (error == 0 && ::close(file.release()) != 0) error = errno;
  if (error == 0 && rename(draft.c_str(), destination_.c_str()) != 0) error = errno;
  if (error == 0) return;
  unlink(draft.c_str());
  fail(error);
}

void AtomicFile::fail(int error) const {
  throw system_error("cannot write " + quote(path_), error);
}

}  // namespace forge_stat::impl
