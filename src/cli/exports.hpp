#pragma once

#include <optional>

#include "base/atomic_file.hpp"
#include "cli/stat_options.hpp"

namespace forge_stat::cli {

// The files of --export-json and --export-markdown.
class Exports {
 public:
  // Throws Error now if either could not be written later.
  explicit Exports(const OutputOptions& options);

  void skip_json() { json_.reset(); }
  // False if any could not be written, which the user has then been told.
  bool write(const Result& result);

 private:
  std::optional<AtomicFile> json_;
  std::optional<AtomicFile> markdown_;
};

}  // namespace forge_stat::cli
