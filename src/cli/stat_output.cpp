#include "cli/stat_output.hpp"

#include <fcntl.h>

#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <ctime>
#include <utility>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "base/write.hpp"
#include "cli/terminal.hpp"

namespace forge_stat::cli {
namespace {

report::Layout layout_of(const StatOptions& options) {
  const OutputOptions& output = options.output;
  // As in perf, --topdown implies --metric-only. Only the text of a whole run has a tree instead.
  const bool is_tabular = output.separator || output.json || options.spec.window.interval > 0;
  return {
      .aggregation = options.spec.rows.aggregation,
      .cgroups = options.spec.events.names_cgroups(),
      .variance = options.spec.repeat.runs != 1,
      .intervals = options.spec.window.interval > 0,
      .metric_only = output.metric_only || (options.spec.events.wants_only_topdown() && is_tabular),
      .clear_screen = output.interval_clear,
      .run_table = output.run_table,
      .separator = output.separator.value_or(""),
      .label_summary = !output.no_csv_summary};
}

std::unique_ptr<report::Report> localised_text_report(report::Layout layout, bool big_numbers) {
  layout.punctuation = report::Punctuation::from_environment();
  if (!big_numbers) layout.punctuation.grouping.clear();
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

StatOutput::StatOutput(const StatOptions& options, IntervalExports& intervals, std::string plan)
    : options_(options.output),
      intervals_(intervals),
      layout_(layout_of(options)),
      plan_(std::move(plan)) {
  report_ = options_.json        ? report::json_report(layout_)
            : options_.separator ? report::csv_report(layout_)
                                 : localised_text_report(layout_, options_.big_numbers);
  open_destination();
  if (file_ && !options_.json) write(started_line());
  if (failed()) close();
}

void StatOutput::open_destination() {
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

void StatOutput::write(std::string_view text) {
  if (fd_ >= 0 && !failed()) send(fd_, text);
}

void StatOutput::send(int fd, std::string_view text) {
  unsent_.push_back({fd, std::string(text)});
  in_interval_ ? on_writable() : flush();
}

int StatOutput::stalled_fd() const { return unsent_.empty() ? -1 : unsent_.front().fd; }

void StatOutput::on_writable() {
  while (!unsent_.empty()) {
    auto& [fd, text] = unsent_.front();
    std::string_view rest = text;
    const int error = write_what_fits(fd, rest);
    if (error != 0 && fd == fd_) error_ = error;
    text.erase(0, text.size() - rest.size());
    if (error == 0 && !text.empty()) return;
    unsent_.erase(unsent_.begin());
  }
}

void StatOutput::flush() {
  for (const auto& [fd, text] : std::exchange(unsent_, {})) {
    if (fd == fd_ && failed()) continue;
    const int error = write_all(fd, text);
    if (fd == fd_) error_ = error;
  }
}

void StatOutput::on_interval(const session::Interval& interval) {
  intervals_.add(interval);
  in_interval_ = true;
  write(report_->interval(interval.table, interval.time_ns));
  report(interval.text + text_of(interval.sections));
  in_interval_ = false;
}

void StatOutput::on_measured(const Result& result) {
  flush();
  for (const Row& row : options_.verbose ? result.table.rows : std::span<const Row>()) {
    aside(fmt::format("{} raw {}, enabled {} ns, running {} ns", quote(row.key.label()),
                      row.count.raw, row.count.enabled_ns, row.count.running_ns));
  }
  if (!layout_.intervals || options_.summary) write(report_->total(result));
  report(text_of(result.sections));
  notes(result.diagnostics);
}

std::string StatOutput::counts_text(const Result& result) const {
  return localised_text_report(layout_, options_.big_numbers)->total(result);
}

void StatOutput::report(std::string_view text) {
  if (!options_.json && !options_.separator) {
    write(text);
  } else if (!text.empty()) {
    aside(text.substr(0, text.size() - (text.ends_with('\n') ? 1 : 0)));
  }
}

void StatOutput::comparison(const Comparison& comparison) {
  const bool set_aside = options_.json || options_.separator;
  report(report::comparison_text(comparison, screen_of(set_aside ? STDERR_FILENO : fd_)));
}

void StatOutput::notes(std::span<const Diagnostic> diagnostics) {
  if (!options_.json && !options_.separator) return write(note_lines(diagnostics));
  for (const std::string& message : messages_of(diagnostics)) aside("forge-stat: note: " + message);
}

void StatOutput::aside(std::string_view line) {
  const bool for_scripts = options_.json || options_.separator;
  const bool in_the_way =
      for_scripts && !options_.verbose && leads_to_stderr(fd_) && isatty(STDERR_FILENO) == 0;
  if (!options_.quiet && !in_the_way) send(STDERR_FILENO, fmt::format("{}\n", line));
}

void StatOutput::close() {
  if (file_ && ::close(file_.release()) != 0 && !failed()) error_ = errno;
  fd_ = -1;
  if (!failed()) return;
  throw system_error(
      "cannot write the results" + (options_.file ? " to " + quote(*options_.file) : ""), error_,
      error_ == ETIMEDOUT ? "their reader had stalled, and we were asked to stop" : "");
}

}  // namespace forge_stat::cli
