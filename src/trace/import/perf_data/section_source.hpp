#pragma once

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/error.hpp"
#include "trace/import/importer.hpp"
#include "trace/perf_format.hpp"

namespace forge_stat::trace {

// Reads one part of a file. This avoids mmap, which raises SIGBUS if the file shrinks, as when it
// is recorded again.
class PerfSectionSource final : public ByteSource {
 public:
  PerfSectionSource(int fd, PerfSection section, Progress progress = {})
      : fd_(fd),
        offset_(section.offset),
        end_(offset_ + section.size),
        progress_(std::move(progress)) {}

  std::size_t read(std::span<char> buffer) override {
    constexpr std::uint64_t kProgressStep = std::uint64_t{4} << 20;
    const std::size_t wanted = std::min<std::uint64_t>(buffer.size(), end_ - offset_);
    const ssize_t got =
        TEMP_FAILURE_RETRY(::pread(fd_, buffer.data(), wanted, static_cast<off_t>(offset_)));
    if (got < 0) throw system_error("cannot read", errno);
    if (progress_ && (offset_ + got) / kProgressStep != offset_ / kProgressStep)
      progress_(offset_ + got, end_);
    offset_ += got;
    return got;
  }

  [[nodiscard]] bool finished() const { return offset_ == end_; }

 private:
  int fd_;
  std::uint64_t offset_;
  std::uint64_t end_;
  Progress progress_;
};

}  // namespace forge_stat::trace
