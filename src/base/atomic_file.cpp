#include "base/atomic_file.hpp"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/write.hpp"

namespace forge_stat::inline base {

namespace {

class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { sigprocmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

int copy_to_new_file(const Fd& source, const std::string& path) {
  Fd copy(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!copy) return errno;
  off_t done = 0;
  while (const ssize_t sent = sendfile(copy.get(), source.get(), &done, INT_MAX)) {
    if (sent < 0) return errno;
  }
  return ::close(copy.release()) == 0 ? 0 : errno;
}

}  // namespace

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
  destination_ = follow_links(path_);
  open_draft();
  draft_.reset();
  if (error_ != 0) fail(error_);
}

std::string AtomicFile::hidden_name() const {
  return fmt::format("{}.forge-stat-{}-{:x}", folder_of(destination_), getpid(), monotonic_ns());
}

void AtomicFile::open_draft() {
  const std::string folder = std::string(folder_of(destination_)) + ".";
  draft_.reset(::open(folder.c_str(), O_RDWR | O_TMPFILE | O_CLOEXEC, 0666));
  if (draft_) return;
  // NFS and FAT have no O_TMPFILE.
  const SignalsBlocked while_it_has_a_name;
  const std::string name = hidden_name();
  draft_.reset(::open(name.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!draft_) return static_cast<void>(error_ = errno);
  unlink(name.c_str());
}

// Only rename() replaces a file atomically, so the draft first gets a hidden name.
int AtomicFile::publish() {
  const SignalsBlocked while_it_has_a_name;
  const std::string name = hidden_name();
  const std::string draft = fmt::format("/proc/self/fd/{}", draft_.get());
  int error = linkat(AT_FDCWD, draft.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0
                  ? 0
                  : copy_to_new_file(draft_, name);
  struct stat old{};
  if (stat(destination_.c_str(), &old) == 0) chmod(name.c_str(), old.st_mode & 0777);
  if (error == 0 && rename(name.c_str(), destination_.c_str()) != 0) error = errno;
  if (error != 0) unlink(name.c_str());
  return error;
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
  if (error_ == 0 && draft_) error_ = publish();
  draft_.reset();
  if (error_ != 0) fail(std::exchange(error_, 0));
}

void AtomicFile::fail(int error) const {
  throw system_error("cannot write " + quote(path_), error);
}

}  // namespace forge_stat::inline base
