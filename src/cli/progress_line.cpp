#include "cli/progress_line.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/format.hpp"
#include "base/write.hpp"
#include "cli/terminal.hpp"

namespace forge_stat::cli {

ProgressLine::ProgressLine(bool wanted, std::uint64_t patience_ns)
    : on_terminal_(wanted && isatty(STDERR_FILENO) != 0),
      started_ns_(monotonic_ns()),
      due_ns_(started_ns_ + patience_ns) {}

void ProgressLine::on_progress(double share, std::string_view detail) {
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
  show(std::move(line));
}

// A line that wrapped could not be rewritten.
void ProgressLine::show(std::string line) {
  const std::size_t length = line.size();
  line.resize(std::min(std::max(length, shown_), screen_of(STDERR_FILENO).columns - 1), ' ');
  write_all(STDERR_FILENO, "\r" + line + (length == 0 ? "\r" : ""));
  shown_ = length;
}

void ProgressLine::erase() {
  if (shown_ == 0) return;
  shown_ += 2;  // The terminal may have echoed a ^C.
  show("");
}

}  // namespace forge_stat::cli
