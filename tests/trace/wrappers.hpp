#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "base/format.hpp"
#include "trace/import/importer.hpp"

namespace forge_stat {

// Gives its bytes a few at a time, as a pipe may.
class PieceSource final : public trace::ByteSource {
 public:
  PieceSource(std::string_view bytes, std::size_t piece) : bytes_(bytes), piece_(piece) {}

  std::size_t read(std::span<char> buffer) override {
    const std::size_t size = bytes_.copy(buffer.data(), std::min(buffer.size(), piece_));
    bytes_.remove_prefix(size);
    return size;
  }

 private:
  std::string_view bytes_;
  std::size_t piece_;
};

// Bypasses the registry, so that the importer also sees inputs that it would not recognise.
inline trace::TraceFacts read_with(const trace::Importer& importer, trace::ByteSource& source,
                                   trace::Sink& sink, int file = -1) {
  trace::PeekSource stream(source);
  trace::UnpackState unpacking;
  return importer.read({.stream = stream, .unpacking = unpacking, .file = file}, sink);
}

// One file of a POSIX ustar archive.
inline std::string tar_member(std::string_view name, std::string_view content) {
  constexpr std::size_t kBlock = 512;
  std::string member(kBlock, '\0');
  const auto put = [&](std::size_t at, std::string_view text) {
    member.replace(at, text.size(), text);
  };
  put(0, name);
  put(124, fmt::format("{:011o}", content.size()));
  put(148, "        0");
  put(257, "ustar");
  put(263, "00");
  unsigned checksum = 0;
  for (const char byte : member) checksum += static_cast<unsigned char>(byte);
  put(148, fmt::format("{:07o}", checksum));
  member += content;
  member.append((kBlock - content.size() % kBlock) % kBlock, '\0');
  return member;
}

}  // namespace forge_stat
