#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string_view>

struct archive;

namespace forge_stat::trace {

// Reads tarballs and compressed streams with libarchive.
struct ArchiveModule {
  static constexpr std::string_view kName = "archive";
  enum class Status : std::uint8_t { ok, end, failed };
  // Points `block` at more input and returns its size: 0 at the end, or -1 on failure.
  using ReadInput = ssize_t (*)(archive*, void* context, const void** block) noexcept;

  archive* (*create)();
  int (*destroy)(archive*);
  // `format` is "tar", "gzip", "bzip2", "xz" or "zstd". False if libarchive was built without it.
  bool (*enable_format)(archive*, std::string_view format);
  // Returns how many layers of that compression it found, or -1 on failure.
  int (*open)(archive*, ReadInput, void* context);
  // What these two return is valid until the next call.
  Status (*next_member)(archive*, std::string_view& path);
  Status (*next_block)(archive*, std::string_view& block);
  const char* (*last_error)(archive*);  // May return null.
};

}  // namespace forge_stat::trace
