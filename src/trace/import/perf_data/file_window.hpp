#pragma once

#include <csignal>
#include <cstdint>
#include <future>
#include <string_view>

#include "trace/perf_format.hpp"

namespace forge_stat::trace {

// Maps one part of a file at a time, which takes half as long as copying it. If the file shrinks,
// as when it is recorded again, the window reads as zeros instead of raising SIGBUS. Only one may
// exist at a time.
class FileWindow {
 public:
  explicit FileWindow(int fd);
  FileWindow(const FileWindow&) = delete;
  FileWindow& operator=(const FileWindow&) = delete;
  ~FileWindow();

  // Replaces the window. If the file cannot be mapped, this is empty and the old window stays.
  // Another thread then maps `next`, which the next call's part should lie within.
  std::string_view show(PerfSection part, PerfSection next);

  // Whether some of the bytes that were read were such zeros.
  [[nodiscard]] static bool failed();

 private:
  struct Mapped {
    char* start = nullptr;
    PerfSection part{};  // From the start of a page.

    void unmap() const;
  };
  static Mapped map(int fd, PerfSection part);

  int fd_;
  Mapped shown_;
  std::future<Mapped> ahead_;
  struct sigaction old_action_{};
};

}  // namespace forge_stat::trace
