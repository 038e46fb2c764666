#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "trace/byte_source.hpp"

namespace forge_stat::trace {

// Splits a text into UTF-8 lines. It accepts UTF-16, byte-order marks, and LF, CRLF or CR.
class LineReader {
 public:
  static constexpr std::size_t kMaxLineBytes = std::size_t{1} << 20;

  explicit LineReader(PeekSource& source);

  // The next line, without trailing white space. It is valid until the next call.
  std::optional<std::string_view> next();

  // Whether that line was the last, and had no newline.
  [[nodiscard]] bool unterminated() const { return unterminated_; }

  [[nodiscard]] std::uint64_t number() const { return number_; }
  [[nodiscard]] Error error(std::string_view problem) const;

 private:
  bool refill();

  std::unique_ptr<ByteSource> transcoder_;
  ByteSource* source_;
  std::vector<char> buffer_;
  std::string_view unread_;
  char newline_ = '\n';
  std::uint64_t number_ = 0;
  bool unterminated_ = false;
};

}  // namespace forge_stat::trace
