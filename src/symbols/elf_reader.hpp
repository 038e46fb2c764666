#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "symbols/code_file.hpp"
#include "symbols/frame_rule.hpp"

namespace forge_stat::symbols {

struct DebugFileOptions {
  std::vector<std::string> folders;  // Searched before /usr/lib/debug.
  bool downloads = false;            // From the servers in DEBUGINFOD_URLS.
};

struct SourceLine {
  std::string file;  // Empty if unknown.
  std::uint32_t line = 0;
};

// Asks libdw about ELF files. libdw runs in a child process, so that a damaged file which makes it
// crash or spin costs only that file's answers. Code is known by its offset in the file.
class ElfReader {
 public:
  explicit ElfReader(DebugFileOptions options) : options_(std::move(options)) {}
  ElfReader(const ElfReader&) = delete;
  ElfReader& operator=(const ElfReader&) = delete;
  ~ElfReader() { stop(); }

  // The child starts with the first question. To ask while a command runs, call this beforehand:
  // a child that came later would be taken for one of the command's orphans.
  void start();
  // Why there is no child, such as that libdw is not installed.
  [[nodiscard]] const std::string& failure() const { return failure_; }

  // One answer for each offset, or nothing if the file is damaged. An unknown name is empty.
  std::optional<std::vector<std::string>> names(const CodeFile& file,
                                                std::span<const std::uint64_t> offsets);
  std::optional<std::vector<SourceLine>> sources(const CodeFile& file,
                                                 std::span<const std::uint64_t> offsets);
  std::optional<FrameRule> frame_rule(const CodeFile& file, std::uint64_t offset);

 private:
  std::optional<std::string> ask(char topic, const CodeFile& file,
                                 std::span<const std::uint64_t> offsets);
  void stop();

  DebugFileOptions options_;
  pid_t child_ = -1;
  Fd socket_;
  std::string failure_;
};

}  // namespace forge_stat::symbols
