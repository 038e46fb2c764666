#include "cli/progress_line.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/file.hpp"
#include "base/format.hpp"

namespace forge_stat::impl {

ProgressLine::ProgressLine(bool wanted, std::uint64_t patience_ns)
    : on_terminal_(wanted && isatty(STDERR_FILENO) != 0),
      started_ns_(monotonic_ns()),
      due_ns_(started_ns_ + patience_ns) {}

void ProgressLine::update(double share, std::string_view detail) {
  constexpr std::size_t kWidth = 24;
  if (!on_terminal_) return;
  const std::uint64_t now = monotonic_ns();
  if (now < due_ns_) return;
  due_ns_ = now + 100 * kMillisecond;
  std::string line(detail);
  if (share > 0) {
    share = std::min(share, 1.0);
    const double left = static_cast<double>(now - started_ns_) / 1e9 * (1 - share) / share;
    line = fmt::format("[{:<{}}] {:3.0f}%  {}, {:.0f} s left",
                       std::string(static_cast<std::size_t>(share * kWidth), '='), kWidth,
                       100 * share, detail, left);
  }
  write_all(STDERR_FILENO, "\r" + line + "\033[K");
  shown_ = true;
}

void ProgressLine::erase() {
  if (std::exchange(shown_, false)) write_all(STDERR_FILENO, "\r\033[K");
}

}  // namespace forge_stat::impl
