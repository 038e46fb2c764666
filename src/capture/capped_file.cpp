#include "capture/capped_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "base/escape.hpp"

namespace forge_stat::capture {
namespace {

// A trace shows what other users' tasks did, and addresses in the kernel.
constexpr mode_t kPrivateMode = 0600;

constexpr std::uint64_t kLeastClaim = 512;
constexpr std::uint64_t kFirstClaim = std::uint64_t{64} << 10;
constexpr std::uint64_t kLargestClaim = std::uint64_t{4} << 20;

}  // namespace

CappedFile::CappedFile(std::string path, std::uint64_t cap) : path_(std::move(path)), cap_(cap) {
  constexpr int kFlags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
  const std::string failure = "cannot record to " + quote(path_);
  const char* const must_seek = "a recording needs a file, not a pipe or a terminal";
  if (path_ == "-") throw Error(failure + ": " + must_seek, ESPIPE);
  fd_.reset(::open(path_.c_str(), kFlags | O_EXCL, kPrivateMode));
  created_ = static_cast<bool>(fd_);
  if (!fd_ && errno == EEXIST) fd_.reset(::open(path_.c_str(), kFlags, kPrivateMode));
  if (!fd_ || lseek(fd_.get(), 0, SEEK_SET) < 0) {
    const int error = errno;
    throw system_error(failure, error, error == ENXIO || error == ESPIPE ? must_seek : "");
  }
  struct stat status{};
  regular_ = fstat(fd_.get(), &status) == 0 && S_ISREG(status.st_mode);
}

CappedFile::~CappedFile() {
  if (created_ && !begun_) unlink(path_.c_str());
}

void CappedFile::begin() {
  begun_ = true;
  if (!regular_ || created_) return;
  fchmod(fd_.get(), kPrivateMode);
  if (ftruncate(fd_.get(), 0) != 0) fail(errno);
}

std::uint64_t CappedFile::claim(std::uint64_t wanted) {
  if (!regular_) return cap_;
  std::uint64_t step = std::clamp(claimed_, kFirstClaim, kLargestClaim);
  while (claimed_ < std::min(wanted, cap_) && error_ == 0) {
    const std::uint64_t more = std::min(step, cap_ - claimed_);
    const int error =
        posix_fallocate(fd_.get(), static_cast<off_t>(claimed_), static_cast<off_t>(more));
    if (error == 0) {
      claimed_ += more;
    } else if (error == EOPNOTSUPP || error == EINVAL) {
      claimed_ = cap_;  // On this file system only the writes will tell.
    } else if (step /= 2; step < kLeastClaim) {
      fail(error);
    }
  }
  return claimed_;
}

bool CappedFile::write(std::uint64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t done = pwrite(fd_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (done < 0 && errno == EINTR) continue;
    if (done <= 0) {
      fail(done < 0 ? errno : ENOSPC);
      return false;
    }
    offset += done;
    bytes.remove_prefix(done);
  }
  return true;
}

void CappedFile::close(std::uint64_t size) {
  if (regular_ && ftruncate(fd_.get(), static_cast<off_t>(size)) != 0) fail(errno);
  if (::close(fd_.release()) != 0) fail(errno);
}

}  // namespace forge_stat::capture
