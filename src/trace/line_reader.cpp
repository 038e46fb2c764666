#include "trace/line_reader.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <string>

#include "base/format.hpp"

namespace forge_stat::impl {
namespace {

constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";
constexpr std::size_t kLineReadBytes = std::size_t{64} << 10;  // Small enough to stay in the cache.

// Gives UTF-16, which PowerShell's > writes, as UTF-8.
class Utf16Source final : public ByteSource {
 public:
  Utf16Source(ByteSource& source, bool big_endian) : source_(source), big_endian_(big_endian) {}

  std::size_t read(std::span<char> buffer) override {
    while (given_ == output_.size()) {
      if (!convert_more()) return 0;
    }
    const std::size_t size = output_.copy(buffer.data(), buffer.size(), given_);
    given_ += size;
    return size;
  }

 private:
  bool convert_more() {
    output_.clear();
    given_ = 0;
    std::array<char, 4096> input{};
    const std::size_t size = source_.read(input);
    for (const char next : std::span(input).first(size)) {
      const std::uint32_t byte = static_cast<std::uint8_t>(next);
      if (within_unit_) add_unit(big_endian_ ? previous_ << 8 | byte : byte << 8 | previous_);
      within_unit_ = !within_unit_;
      previous_ = byte;
    }
    return size > 0;
  }

  void add_unit(std::uint32_t unit) {
    constexpr std::uint32_t kReplacement = 0xfffd;
    const bool high = (unit & 0xfc00) == 0xd800;
    const bool low = (unit & 0xfc00) == 0xdc00;
    if (low && high_ != 0) {
      add_character(0x10000 + ((high_ & 0x3ff) << 10 | (unit & 0x3ff)));
    } else {
      if (high_ != 0) add_character(kReplacement);
      if (!high) add_character(low ? kReplacement : unit);
    }
    high_ = high ? unit : 0;
  }

  void add_character(std::uint32_t code) {
    constexpr std::array<std::uint32_t, 4> kLeads = {0, 0xc0, 0xe0, 0xf0};
    unsigned more = 0;
    for (const std::uint32_t limit : {0x80U, 0x800U, 0x10000U}) more += code >= limit ? 1 : 0;
    output_ += static_cast<char>(kLeads[more] | code >> (6 * more));
    while (more-- > 0) output_ += static_cast<char>(0x80 | (code >> (6 * more) & 0x3f));
  }

  ByteSource& source_;
  bool big_endian_;
  bool within_unit_ = false;
  std::uint32_t previous_ = 0;
  std::uint32_t high_ = 0;  // The first half of a surrogate pair.
  std::string output_;
  std::size_t given_ = 0;
};

// The last is the end-of-file mark of DOS tools.
bool is_line_padding(char c) { return c == ' ' || c == '\r' || c == '\t' || c == '\x1a'; }

}  // namespace

LineReader::LineReader(PeekSource& source) : source_(&source) {
  const std::string_view start = source.start();
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    transcoder_ = std::make_unique<Utf16Source>(source, start[0] == '\xfe');
    source_ = transcoder_.get();
  }
  if (start.find('\n') == std::string_view::npos && start.find('\r') < start.size() - 2) {
    newline_ = '\r';
  }
}

Error LineReader::error(std::string_view problem) const {
  return Error(fmt::format("line {}: {}", number_, problem));
}

bool LineReader::refill() {
  const std::size_t kept = unread_.size();
  if (kept > 0) std::memmove(buffer_.data(), unread_.data(), kept);
  buffer_.resize(std::max(buffer_.size(), kept + kLineReadBytes));
  const std::size_t more = source_->read(std::span(buffer_).subspan(kept, kLineReadBytes));
  unread_ = {buffer_.data(), kept + more};
  return more > 0;
}

std::optional<std::string_view> LineReader::next() {
  if (unterminated_) return std::nullopt;
  std::size_t end = unread_.find(newline_);
  while (end == std::string_view::npos && unread_.size() <= kLongestLine) {
    const std::size_t searched = unread_.size();
    if (!refill()) {
      if (unread_.empty()) return std::nullopt;
      unterminated_ = true;
      break;
    }
    end = unread_.find(newline_, searched);
  }
  ++number_;
  std::string_view line = unread_.substr(0, end);
  if (line.size() > kLongestLine) {
    throw error(fmt::format("longer than {} bytes, so this is not perf script text", kLongestLine));
  }
  unread_.remove_prefix(line.size() + (unterminated_ ? 0 : 1));
  // Not only on the first line: files get joined.
  while (line.starts_with(kUtf8Mark)) line.remove_prefix(kUtf8Mark.size());
  while (!line.empty() && is_line_padding(line.back())) line.remove_suffix(1);
  return line;
}

}  // namespace forge_stat::impl
