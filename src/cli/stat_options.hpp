#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/command_line.hpp"
#include "session/spec.hpp"

namespace forge_stat::cli {

struct OutputOptions {
  std::optional<std::string> separator;
  bool json = false;
  std::optional<std::string> file;
  bool append = false;
  std::optional<int> log_fd;
  std::optional<std::string> export_json;
  std::optional<std::string> export_markdown;
  std::optional<std::string> export_html;
  std::optional<std::string> export_dir;
  std::optional<std::string> export_series;
  std::optional<std::string> difference_graph;  // The --flamegraph of `compare`.
  bool quiet = false;
  bool verbose = false;
  bool big_numbers = true;
  bool summary = false;
  bool no_csv_summary = false;
  bool interval_clear = false;
  bool run_table = false;
  bool metric_only = false;
};

struct StatOptions {
  session::Spec spec;
  OutputOptions output;
  std::optional<std::string> import_tables;
  Help help = Help::none;
  bool version = false;
};

// Flags that write into `options`.
std::vector<FlagSection> stat_flags(StatOptions& options);

// A section of another subcommand: its `own` flags, and then those of `stat` that mean the same
// there. None of them may be shortened.
FlagSection section_borrowing(std::string_view title, std::vector<Flag> own,
                              const std::vector<FlagSection>& stat, std::string_view names);

// The files that these options write.
std::vector<FileUse> written_files(const StatOptions& options);

// Where `compare` and `report` print. Nothing under --quiet.
std::optional<std::string> text_destination(const OutputOptions& output);

// Throws Error for an unknown flag, a bad value, or flags that contradict each other.
StatOptions parse_stat_options(std::span<const std::string> words);
std::string stat_help(Help extent);

// Completes the spec from the output's options. Throws Error for flags that contradict each other.
void finish_options(StatOptions& options);

}  // namespace forge_stat::cli
