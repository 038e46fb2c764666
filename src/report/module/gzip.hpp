#pragma once

#include <span>
#include <string_view>

namespace forge_stat::report {

// zlib's compressor, writing gzip.
struct GzipModule {
  static constexpr std::string_view kName = "gzip";
  struct Stream;

  struct Step {
    std::size_t written = 0;
    bool finished = false;
    const char* error = nullptr;
  };

  Stream* (*create)();  // Null without memory.
  void (*destroy)(Stream* stream);
  // Takes what it can off the front of `input`. With `last`, call it until it has finished.
  Step (*compress)(Stream* stream, std::string_view& input, std::span<char> output, bool last);
};

}  // namespace forge_stat::report
