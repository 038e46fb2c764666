#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace forge_stat::trace {

// Loads a value from any alignment. The caller has checked the bounds.
template <typename Value>
Value load_bytes(const char* at) {
  Value value;
  std::memcpy(&value, at, sizeof(value));
  return value;
}

inline std::string_view before_nul(std::string_view bytes) {
  return bytes.substr(0, bytes.find('\0'));
}

// At most `bytes` of the text, without splitting a UTF-8 character.
inline std::string_view start_of_text(std::string_view text, std::size_t bytes) {
  for (int back = 0; back < 3 && bytes > 0 && bytes < text.size(); ++back) {
    if ((text[bytes] & 0xc0) == 0x80) --bytes;
  }
  return text.substr(0, bytes);
}

// Reads untrusted bytes. After one read goes past the end, ok() stays false and every read returns
// zero or an empty view, so a series of reads needs only one check.
class ByteCursor {
 public:
  explicit ByteCursor(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool ok() const { return ok_; }
  [[nodiscard]] std::string_view rest() const { return rest_; }

  [[gnu::always_inline]] std::string_view bytes(std::uint64_t size) {
    if (size > rest_.size()) return fail();
    const std::string_view taken(rest_.data(), size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::string_view array(std::uint64_t count, std::uint64_t item_size) {
    std::uint64_t size = 0;
    return __builtin_mul_overflow(count, item_size, &size) ? fail() : bytes(size);
  }

  template <typename Value>
  Value read() {
    const std::string_view taken = bytes(sizeof(Value));
    return taken.empty() ? Value{} : load_bytes<Value>(taken.data());
  }
  std::uint32_t u32() { return read<std::uint32_t>(); }
  std::uint64_t u64() { return read<std::uint64_t>(); }

  // Consumes the NUL, but does not return it.
  std::string_view c_string() {
    const std::string_view text = bytes(rest_.find('\0'));
    bytes(1);
    return text;
  }

 private:
  std::string_view fail() {
    ok_ = false;
    rest_ = {};
    return {};
  }

  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace forge_stat::trace
