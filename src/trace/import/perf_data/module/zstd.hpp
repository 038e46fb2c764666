#pragma once

#include <cstddef>
#include <span>
#include <string_view>

struct ZSTD_DCtx_s;

namespace forge_stat::trace {

// Decompresses a zstd stream piece by piece. zstd refuses a window of more than 128 MiB, which
// bounds the memory.
struct ZstdModule {
  static constexpr std::string_view kName = "zstd";
  using Stream = ZSTD_DCtx_s;

  Stream* (*create)();
  std::size_t (*destroy)(Stream*);
  // Drops what it consumed from `input`, and shrinks `output` to what it filled. Returns the cause
  // of a failure, or null.
  const char* (*decompress)(Stream*, std::string_view& input, std::span<char>& output);
};

}  // namespace forge_stat::trace
