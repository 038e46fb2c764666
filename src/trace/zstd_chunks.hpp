#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

namespace forge_stat::impl {

// Expands the one zstd stream that `perf record -z` spreads over its compressed records. zstd
// refuses a window of more than 128 MiB, which bounds the memory.
class ZstdChunks {
 public:
  ZstdChunks();  // Throws Error if libzstd is not installed.
  ZstdChunks(const ZstdChunks&) = delete;
  ZstdChunks& operator=(const ZstdChunks&) = delete;
  ~ZstdChunks();

  // Takes from the front of `input`, and returns how much of `output` it filled. There may be more
  // as long as input is left or the output was filled. Throws Error.
  std::size_t expand(std::string_view& input, std::span<char> output);

 private:
  struct Library;
  std::unique_ptr<Library> library_;
};

}  // namespace forge_stat::impl
