#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trace/import/archive/module/archive.hpp"
#include "trace/import/importer.hpp"

namespace forge_stat::trace {

// Reads the members of a tarball, or a compressed stream as if it were the only member of one.
class ArchiveReader final : public ByteSource {
 public:
  // `format` is "tar", "gzip", "bzip2", "xz" or "zstd".
  ArchiveReader(ByteSource& source, std::string_view format, UnpackState& unpacking);

  // Moves to the next member, whose bytes read() then gives, and returns its path.
  std::optional<std::string> next_member();

  std::size_t read(std::span<char> buffer) override;

 private:
  static ssize_t read_input(archive* handle, void* self, const void** block) noexcept;
  bool succeeded(ArchiveModule::Status status);
  void handle_failure();

  ByteSource& source_;
  std::string_view format_;
  UnpackState& unpacking_;
  const ArchiveModule& module_;
  std::vector<char> input_;
  std::unique_ptr<archive, int (*)(archive*)> handle_;
  std::uint64_t input_offset_ = 0;
  bool input_ended_ = false;
  std::exception_ptr input_failure_;  // Rethrown later: it must not unwind through the module.
  std::string_view block_;
  bool member_ended_ = true;
  bool stopped_ = false;
};

// Removes any compression from `source`, and calls `use` with the stream inside.
void with_decompressed(PeekSource& source, UnpackState& unpacking,
                       const std::function<void(PeekSource&)>& use);

// Adds a warning if an archive ended early and the reader of its content did not notice.
void report_cut_archive(const UnpackState& unpacking, TraceFacts& facts);

}  // namespace forge_stat::trace
