#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tables/cpu_id.hpp"

namespace forge_stat::tables {

inline constexpr std::size_t kMaxImportFiles = 20'000;
inline constexpr std::size_t kMaxImportBytes = std::size_t{512} << 20;

// The files of a folder or an archive that may belong to tables. They wait in memory, so that an
// import which fails or is interrupted while it reads has written nothing.
class ImportedFiles {
 public:
  using Contents = std::map<std::string, std::string>;

  // From a kernel's source, any folder on the way down to its tables, or what Intel's converter
  // wrote. Throws Error.
  static ImportedFiles from_folder(const std::string& folder);

  // False for other kinds of file, and for a path with "..".
  static bool wants(std::string_view path);

  // Throws Error past the limits above.
  void add(std::string_view path, std::string content);

  [[nodiscard]] const Contents& contents() const { return contents_; }

 private:
  void add_folder(const std::string& top, const std::string& under, int levels);

  Contents contents_;
  std::size_t bytes_ = 0;
};

struct ImportSummary {
  Architecture architecture = Architecture::other;
  std::size_t models = 0;
  std::size_t events = 0;
  std::size_t metrics = 0;
  std::size_t kept_models = 0;  // Installed before, and not among those imported.
};

// Checks every entry, and adds the tables to `destination`, where they replace those of the same
// models. The folder changes in one step or not at all. `source` is for messages. Throws Error.
std::vector<ImportSummary> install(const ImportedFiles& files, const std::string& source,
                                   const std::string& destination);

}  // namespace forge_stat::tables
