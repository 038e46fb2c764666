#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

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
  bool help = false;
  bool version = false;
};

// Flags that write into `options`.
std::vector<FlagSection> stat_flags(StatOptions& options);

// Throws Error for an unknown flag, a bad value, or flags that contradict each other.
StatOptions parse_stat_options(std::span<const std::string> words);
std::string stat_help();

// Completes the spec from the output's options. Throws Error for flags that contradict each other.
void finish_options(StatOptions& options);

}  // namespace forge_stat::cli
