#pragma once

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <utility>

#include "base/error.hpp"
#include "trace/import/importer.hpp"
#include "trace/import/perf_data/file_window.hpp"
#include "trace/perf_format.hpp"

namespace forge_stat::trace {

// Reads one part of a file.
class PerfSectionSource final : public ByteSource {
 public:
  PerfSectionSource(int fd, PerfSection section, Progress progress = {})
      : fd_(fd),
        offset_(section.offset),
        end_(offset_ + section.size),
        progress_(std::move(progress)) {}

  std::size_t read(std::span<char> buffer) override {
    require_intact();
    const std::size_t wanted = std::min<std::uint64_t>(buffer.size(), end_ - offset_);
    const ssize_t got =
        TEMP_FAILURE_RETRY(::pread(fd_, buffer.data(), wanted, static_cast<off_t>(offset_)));
    if (got < 0) throw system_error("cannot read", errno);
    advance(got);
    return got;
  }

  std::string_view lend(std::size_t again) override {
    require_intact();
    if (end_ - offset_ < kStep) return {};
    if (!window_) window_.emplace(fd_);
    // The next step begins with what is left of a record, which has at most 64 KiB.
    constexpr std::uint64_t kOverlap = std::uint64_t{64} << 10;
    const PerfSection next{offset_ + kStep - kOverlap,
                           end_ - offset_ < 2 * kStep ? 0 : kOverlap + kStep};
    const std::string_view bytes = window_->show({offset_ - again, again + kStep}, next);
    if (!bytes.empty()) advance(kStep);
    return bytes;
  }

  // Throws Error if what was lent turned out not to be the file's.
  void require_intact() const {
    if (window_ && FileWindow::failed())
      throw Error("it shrank, or its disk failed, while it was being read");
  }

  [[nodiscard]] bool finished() const { return offset_ == end_; }

 private:
  static constexpr std::uint64_t kStep = std::uint64_t{4} << 20;

  void advance(std::uint64_t size) {
    if (progress_ && (offset_ + size) / kStep != offset_ / kStep) progress_(offset_ + size, end_);
    offset_ += size;
  }

  int fd_;
  std::uint64_t offset_;
  std::uint64_t end_;
  Progress progress_;
  std::optional<FileWindow> window_;
};

}  // namespace forge_stat::trace
