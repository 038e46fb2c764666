#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "trace/peek_source.hpp"

namespace forge_stat::impl {

// The lines of a text, as UTF-8, whatever system saved it.
class LineReader {
 public:
  static constexpr std::size_t kLongestLine = std::size_t{1} << 20;

  explicit LineReader(PeekSource& source);

  // Without its end or the white space before that. It is valid until the next call.
  std::optional<std::string_view> next();

  // Whether the text ended in that line, with no newline.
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

}  // namespace forge_stat::impl
