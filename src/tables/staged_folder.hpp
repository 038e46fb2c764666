#pragma once

#include <string>
#include <string_view>

#include "base/fd.hpp"

namespace forge_stat::tables {

// A folder that is replaced whole or not at all. Its successor is written beside it, and other
// writers wait meanwhile. Everything here throws Error.
class StagedFolder {
 public:
  explicit StagedFolder(std::string destination);
  StagedFolder(const StagedFolder&) = delete;
  StagedFolder& operator=(const StagedFolder&) = delete;
  ~StagedFolder();

  [[nodiscard]] const std::string& draft() const { return draft_; }

  // `path` is relative, and must satisfy is_plain_path().
  void write(std::string_view path, std::string_view content);
  void commit();

 private:
  std::string destination_;
  std::string draft_;
  Fd lock_;
};

}  // namespace forge_stat::tables
