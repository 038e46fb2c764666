#pragma once

#include <string>
#include <string_view>

#include "trace/byte_source.hpp"

namespace forge_stat::impl {

// A stream whose first bytes can be looked at, and are then read as if they had not been.
class PeekSource final : public ByteSource {
 public:
  explicit PeekSource(ByteSource& source) : source_(source), start_(kStartBytes, '\0') {
    std::size_t size = 0;
    while (size < start_.size() && !ended_) {
      const std::size_t more = source_.read(std::span(start_).subspan(size));
      ended_ = more == 0;
      size += more;
    }
    start_.resize(size);
  }

  // A tar header's worth, unless the stream is shorter.
  [[nodiscard]] std::string_view start() const { return start_; }

  std::size_t read(std::span<char> buffer) override {
    if (replayed_ == start_.size()) return ended_ ? 0 : source_.read(buffer);
    const std::size_t size = start_.copy(buffer.data(), buffer.size(), replayed_);
    replayed_ += size;
    return size;
  }

 private:
  static constexpr std::size_t kStartBytes = 512;

  ByteSource& source_;
  std::string start_;
  std::size_t replayed_ = 0;
  bool ended_ = false;
};

}  // namespace forge_stat::impl
