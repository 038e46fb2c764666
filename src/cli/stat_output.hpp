#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "base/fd.hpp"
#include "cli/interval_exports.hpp"
#include "cli/stat_options.hpp"
#include "report/counts/report.hpp"
#include "session/observer.hpp"

namespace forge_stat::cli {

// Where results and notes go, and in which format. A failed write is remembered rather than thrown,
// so that the command is not disturbed.
class StatOutput final : public session::RunObserver {
 public:
  // `plan` is what -v prints first. Throws Error if the file cannot be opened.
  StatOutput(const StatOptions& options, IntervalExports& intervals, std::string plan);

  void on_start() override {
    if (options_.verbose) aside(plan_);
  }
  void on_interval(const session::Interval& interval) override;
  void on_measured(const Result& result) override;
  [[nodiscard]] std::string counts_text(const Result& result) const override;

  // Sections and comparisons go where notes go.
  void report(std::string_view text);
  void comparison(const Comparison& comparison);
  void notes(std::span<const Diagnostic> diagnostics);

  // A line for a person, kept out of any stream that a script reads results from.
  void aside(std::string_view line);

  [[nodiscard]] int stalled_fd() const override;
  void on_writable() override;
  [[nodiscard]] bool failed() const override { return error_ != 0; }

  // Throws Error if anything was not written.
  void close();

 private:
  void open_destination();
  void write(std::string_view text);
  void send(int fd, std::string_view text);
  void flush();

  const OutputOptions& options_;
  IntervalExports& intervals_;
  const report::Layout layout_;
  const std::string plan_;
  std::unique_ptr<report::Report> report_;
  Fd file_;
  int fd_ = STDERR_FILENO;  // -1 under --quiet.
  int error_ = 0;

  // An interval must not wait for a slow reader, or the run could not be watched meanwhile.
  struct Unsent {
    int fd;
    std::string text;
  };
  std::vector<Unsent> unsent_;
  bool in_interval_ = false;
};

}  // namespace forge_stat::cli
