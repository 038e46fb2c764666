#pragma once

#include <optional>

#include "base/atomic_file.hpp"
#include "cli/rank_files.hpp"
#include "cli/stat_options.hpp"

namespace forge_stat::cli {

// The files of --export-json, --export-dir, --export-markdown and --export-html.
class Exports {
 public:
  // Throws Error now if any could not be written later.
  explicit Exports(const OutputOptions& options);

  void skip_json() { json_.reset(); }
  // For a file that is also the baseline: its other commands are carried over.
  void keep_other_commands(std::string path) { earlier_ = std::move(path); }
  // False if any could not be written, which the user has then been told.
  bool write(const Result& result);

 private:
  void write_json(const Result& result);

  std::optional<std::string> earlier_;
  std::optional<AtomicFile> json_;
  std::optional<RankExport> rank_;
  std::optional<AtomicFile> markdown_;
  std::optional<AtomicFile> html_;
};

}  // namespace forge_stat::cli
