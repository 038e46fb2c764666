#include "trace/import/line_reader.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "base/format.hpp"

namespace forge_stat::trace {
namespace {

constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";
constexpr std::size_t kLineReadBytes = std::size_t{64} << 10;  // Small enough to stay in the cache.

// Gives UTF-16, which PowerShell's > writes, as UTF-8.
class Utf16Source final : public ByteSource {
 public:
  explicit Utf16Source(ByteSource& source)
      : source_(source), converter_(iconv_open("UTF-8", "UTF-16")) {
    if (reinterpret_cast<std::intptr_t>(converter_) == -1) {
      throw system_error("cannot convert UTF-16", errno, "Save the text as UTF-8.");
    }
  }
  ~Utf16Source() override { iconv_close(converter_); }

  // The buffer must have room for a character.
  std::size_t read(std::span<char> buffer) override {
    char* out = buffer.data();
    std::size_t room = buffer.size();
    while (true) {
      char* in = input_.data();
      const bool failed = iconv(converter_, &in, &held_, &out, &room) == SIZE_MAX;
      if (failed && errno == EILSEQ) throw Error("it starts as UTF-16 text, and then is not");
      std::memmove(input_.data(), in, held_);
      if (room < buffer.size()) return buffer.size() - room;
      const std::size_t more = source_.read(std::span(input_).subspan(held_));
      if (more == 0) return 0;
      held_ += more;
    }
  }

 private:
  ByteSource& source_;
  iconv_t converter_;
  std::array<char, 4096> input_{};
  std::size_t held_ = 0;
};

// 0x1a is the end-of-file mark of DOS tools.
bool is_line_padding(char c) { return c == ' ' || c == '\r' || c == '\t' || c == '\x1a'; }

}  // namespace

LineReader::LineReader(PeekSource& source) : source_(&source) {
  const std::string_view start = source.start();
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    transcoder_ = std::make_unique<Utf16Source>(source);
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
  while (end == std::string_view::npos && unread_.size() <= kMaxLineBytes) {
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
  if (line.size() > kMaxLineBytes) {
    throw error(fmt::format("longer than {} bytes, so this is not perf script text or ftrace text",
                            kMaxLineBytes));
  }
  unread_.remove_prefix(line.size() + (unterminated_ ? 0 : 1));
  // A byte-order mark can start any line if files were concatenated.
  while (line.starts_with(kUtf8Mark)) line.remove_prefix(kUtf8Mark.size());
  while (!line.empty() && is_line_padding(line.back())) line.remove_suffix(1);
  return line;
}

}  // namespace forge_stat::trace
