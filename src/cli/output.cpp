#include "cli/output.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <ctime>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace forge_stat::impl {
namespace {

std::unique_ptr<Report> choose_report(const StatOptions& options) {
  const OutputOptions& output = options.output;
  Layout layout{.aggregation = options.sheet.aggregation,
                .cgroups = options.events.names_cgroups(),
                .variance = options.repeat.runs != 1,
                .intervals = options.window.interval > 0,
                .metric_only = output.metric_only,
                .clear_screen = output.interval_clear,
                .run_table = output.run_table,
                .separator = output.separator.value_or(""),
                .label_summary = !output.no_csv_summary};
  if (output.json) return json_report(std::move(layout));
  if (output.separator) return csv_report(std::move(layout));
  layout.punctuation = Punctuation::from_environment();
  if (!output.big_numbers) layout.punctuation.grouping.clear();
  return text_report(std::move(layout));
}

std::string started_line() {
  const std::time_t now = std::time(nullptr);
  std::array<char, 32> text{};
  return fmt::format("# started on {}\n", ctime_r(&now, text.data()));
}

// As after `--log-fd 1 2>&1`.
bool leads_to_stderr(int fd) {
  struct stat one{};
  struct stat other{};
  return fstat(fd, &one) == 0 && fstat(STDERR_FILENO, &other) == 0 && one.st_dev == other.st_dev &&
         one.st_ino == other.st_ino;
}

}  // namespace

std::string counts_text(const StatOptions& options, const Result& result) {
  StatOptions as_text = options;
  as_text.output.json = false;
  as_text.output.separator.reset();
  as_text.window.interval = 0;
  return choose_report(as_text)->total(result);
}

Screen screen_of(int fd) {
  winsize size{};
  if (ioctl(fd, TIOCGWINSZ, &size) != 0) return {};
  Screen screen{.colour =
                    environment_value("NO_COLOR").empty() && environment_value("TERM") != "dumb"};
  if (size.ws_col > 0) screen.columns = size.ws_col;
  return screen;
}

void tell_user(std::string_view message) {
  write_all(STDERR_FILENO, fmt::format("forge-stat: {}\n", message));
}

bool is_written(const std::function<void()>& write) {
  try {
    write();
    return true;
  } catch (const Error& error) {
    tell_user(error.what());
    return false;
  }
}

void print_to_stdout(std::string_view text) {
  if (const int error = write_all(STDOUT_FILENO, text)) {
    throw system_error("cannot write to standard output", error);
  }
}

Output::Output(const StatOptions& options)
    : options_(options.output), report_(choose_report(options)) {
  open_destination();
  if (file_ && !options_.json) write(started_line());
  if (failed()) close();
}

void Output::open_destination() {
  if (options_.file && options_.file != "-") {
    const int mode = options_.append ? O_APPEND : O_TRUNC;
    file_.reset(::open(options_.file->c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | mode, 0666));
    if (!file_) throw system_error("cannot open " + quote(*options_.file), errno);
    fd_ = file_.get();
  } else if (options_.log_fd) {
    fd_ = *options_.log_fd;
    if (!is_inherited(fd_, O_WRONLY)) {
      throw Error(fmt::format("--log-fd: descriptor {} is not open for writing", fd_), EBADF);
    }
  } else if (options_.quiet) {
    fd_ = -1;
  }
}

void Output::write(std::string_view text) {
  if (fd_ >= 0 && !failed()) error_ = write_all(fd_, text);
}

void Output::interval(const Table& table, std::uint64_t time_ns) {
  write(report_->interval(table, time_ns));
}

void Output::total(const Result& result) { write(report_->total(result)); }

void Output::report(std::string_view text) {
  if (!options_.json && !options_.separator) {
    write(text);
  } else if (!text.empty()) {
    aside(text.substr(0, text.size() - (text.ends_with('\n') ? 1 : 0)));
  }
}

void Output::comparison(const Comparison& comparison) {
  const bool set_aside = options_.json || options_.separator;
  report(comparison_text(comparison, screen_of(set_aside ? STDERR_FILENO : fd_)));
}

void Output::diagnostics(std::span<const Diagnostic> diagnostics) {
  if (!options_.json && !options_.separator) return write(note_lines(diagnostics));
  for (const Diagnostic& diagnostic : diagnostics)
    aside("forge-stat: note: " + diagnostic.message());
}

void Output::aside(std::string_view line) const {
  const bool for_scripts = options_.json || options_.separator;
  const bool in_the_way =
      for_scripts && !options_.verbose && leads_to_stderr(fd_) && isatty(STDERR_FILENO) == 0;
  if (!options_.quiet && !in_the_way) write_all(STDERR_FILENO, fmt::format("{}\n", line));
}

void Output::close() {
  if (file_ && ::close(file_.release()) != 0 && !failed()) error_ = errno;
  fd_ = -1;
  if (!failed()) return;
  throw system_error(
      "cannot write the results" + (options_.file ? " to " + quote(*options_.file) : ""), error_);
}

}  // namespace forge_stat::impl
