#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace forge_stat::trace {

// A stream of bytes: a pipe, or what a decompressor gives.
class ByteSource {
 public:
  ByteSource() = default;
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  virtual ~ByteSource() = default;

  // Returns how many bytes it stored, which is 0 only at the end. Throws Error.
  virtual std::size_t read(std::span<char> buffer) = 0;

  // Returns the last `again` bytes and some that follow them, without a copy. They last until the
  // next call that returns any. If it returns none, use read().
  virtual std::string_view lend(std::size_t /*again*/) { return {}; }

  // Returns the next `size` bytes, or fewer if the stream ends first.
  std::string read_up_to(std::size_t size) {
    std::string bytes(size, '\0');
    std::size_t done = 0;
    while (done < size) {
      const std::size_t more = read(std::span(bytes).subspan(done));
      if (more == 0) break;
      done += more;
    }
    bytes.resize(done);
    return bytes;
  }
};

class MemorySource final : public ByteSource {
 public:
  explicit MemorySource(std::string_view bytes) : rest_(bytes) {}

  std::size_t read(std::span<char> buffer) override {
    const std::size_t size = rest_.copy(buffer.data(), buffer.size());
    rest_.remove_prefix(size);
    return size;
  }

 private:
  std::string_view rest_;
};

// A stream whose first bytes can be inspected without consuming them.
class PeekSource final : public ByteSource {
 public:
  static constexpr std::size_t kStartBytes = 512;  // Enough for a tar header.

  explicit PeekSource(ByteSource& source)
      : source_(source), start_(source.read_up_to(kStartBytes)) {}

  // The first kStartBytes, or all of a shorter stream.
  [[nodiscard]] std::string_view start() const { return start_; }

  std::size_t read(std::span<char> buffer) override {
    if (replayed_ == start_.size()) return replayed_ < kStartBytes ? 0 : source_.read(buffer);
    const std::size_t size = start_.copy(buffer.data(), buffer.size(), replayed_);
    replayed_ += size;
    return size;
  }

 private:
  ByteSource& source_;
  std::string start_;
  std::size_t replayed_ = 0;
};

}  // namespace forge_stat::trace
