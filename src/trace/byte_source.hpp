#pragma once

#include <cstddef>
#include <span>

namespace forge_stat::impl {

// A stream of bytes: a pipe, or what a decompressor gives.
class ByteSource {
 public:
  ByteSource() = default;
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  virtual ~ByteSource() = default;

  // Returns how many bytes it stored: 0 only at the end. Throws Error.
  virtual std::size_t read(std::span<char> buffer) = 0;
};

}  // namespace forge_stat::impl
