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

namespace forge_stat::inline base {

int standard_stream_named(std::string_view path) {
  if (path == "-" || path == "/dev/stdout") return STDOUT_FILENO;
  return path == "/dev/stderr" ? STDERR_FILENO : -1;
}

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)), destination_(path_) {
  struct stat about{};
  const bool exists = stat(path_.c_str(), &about) == 0;
  if (!exists && (errno != ENOENT || path_.empty())) fail(errno);
  // Even when it is redirected to a file, renaming over that would lose the rest of the stream.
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
  open_draft();
  discard();
  if (error_ != 0) fail(error_);
}

void AtomicFile::open_draft() {
  std::string name =
      fmt::format("{}.forge-stat-{}-{:x}", destination_.substr(0, destination_.rfind('/') + 1),
                  getpid(), monotonic_ns());
  draft_.reset(::open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!draft_) return static_cast<void>(error_ = errno);
  draft_path_ = std::move(name);
  struct stat old{};
  if (stat(destination_.c_str(), &old) == 0) fchmod(draft_.get(), old.st_mode & 0777);
}

void AtomicFile::discard() {
  draft_.reset();
  if (!draft_path_.empty()) unlink(draft_path_.c_str());
  draft_path_.clear();
}

void AtomicFile::write(std::string_view content) {
  append(content);
  commit();
}

void AtomicFile::append(std::string_view bytes) {
  if (error_ == 0 && !stream_ && !draft_) open_draft();
  if (error_ == 0) error_ = write_all(stream_ ? stream_.get() : draft_.get(), bytes);
}

void AtomicFile::commit() {
  if (error_ == 0 && draft_) {
    if (::close(draft_.release()) == 0 && rename(draft_path_.c_str(), destination_.c_str()) == 0) {
      return draft_path_.clear();
    }
    error_ = errno;
  }
  discard();
  if (error_ != 0) fail(std::exchange(error_, 0));
}

void AtomicFile::fail(int error) const {
  throw system_error("cannot write " + quote(path_), error);
}

}  // namespace forge_stat::inline base
