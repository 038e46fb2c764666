#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trace/libarchive.hpp"
#include "trace/peek_source.hpp"

namespace forge_stat::impl {

inline constexpr int kMostCompressionLayers = 3;

// What the layers around one recording share.
struct Wrapping {
  int compression_layers = 0;
  bool cut_short = false;  // One of them ended early, so what it gave stops at an arbitrary byte.
};

bool is_tarball(std::string_view start);

// Takes off any compression, and calls `use` with what is inside.
void with_decompressed(PeekSource& source, Wrapping& wrapping,
                       const std::function<void(PeekSource&)>& use);

// The members of a tarball, or the one member of a compressed stream.
class Unpacker final : public ByteSource {
 public:
  // `format` is "tar", or libarchive's name for a compression.
  Unpacker(ByteSource& source, std::string_view format, Wrapping& wrapping);

  // Moves to the next member, which read() then gives, and returns its path.
  std::optional<std::string> next_member();

  std::size_t read(std::span<char> buffer) override;

 private:
  static la_ssize_t supply(archive* handle, void* self, const void** block);
  void enable_format();
  void stop();

  ByteSource& source_;
  std::string_view format_;
  Wrapping& wrapping_;
  Libarchive api_;
  std::vector<char> input_;
  std::unique_ptr<archive, int (*)(archive*)> handle_;
  std::uint64_t supplied_ = 0;
  bool input_ended_ = false;
  std::exception_ptr input_failure_;  // Held back, since it must not unwind through C.
  std::string_view block_;
  bool member_ended_ = true;
  bool stopped_ = false;
};

}  // namespace forge_stat::impl
