#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "base/fd.hpp"
#include "cli/stat_options.hpp"
#include "report/comparison_output.hpp"
#include "report/report.hpp"

namespace forge_stat::impl {

// "forge-stat: MESSAGE" on stderr.
void tell_user(std::string_view message);

// Throws Error if it cannot be written.
void print_to_stdout(std::string_view text);

// Tells the user if `write` throws Error, so that one output's failure does not cost the others.
bool is_written(const std::function<void()>& write);

// What suits text that is written to this descriptor.
Screen screen_of(int fd);

// The counts as a text table, whatever format the options choose for the results.
std::string counts_text(const StatOptions& options, const Result& result);

// Where results and notes go, and in which format. A failed write is remembered rather than thrown,
// so that the command is not disturbed.
class Output {
 public:
  // Throws Error if the file cannot be opened.
  explicit Output(const StatOptions& options);

  void interval(const Table& table, std::uint64_t time_ns);
  void total(const Result& result);
  // Lines on a trace, and comparisons, go where notes go.
  void report(std::string_view text);
  void comparison(const Comparison& comparison);
  void diagnostics(std::span<const Diagnostic> diagnostics);

  // A line for a person, kept out of any stream that a script reads results from.
  void aside(std::string_view line) const;

  [[nodiscard]] bool failed() const { return error_ != 0; }

  // Throws Error if anything was not written.
  void close();

 private:
  void open_destination();
  void write(std::string_view text);

  const OutputOptions& options_;
  std::unique_ptr<Report> report_;
  Fd file_;
  int fd_ = STDERR_FILENO;  // -1 under --quiet.
  int error_ = 0;
};

}  // namespace forge_stat::impl
