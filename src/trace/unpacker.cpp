#include "trace/unpacker.hpp"

#include <new>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/format.hpp"

namespace forge_stat::impl {
namespace {

constexpr std::size_t kUnpackerInputBytes = std::size_t{64} << 10;

// Empty if there is none.
std::string_view compression_of(std::string_view start) {
  if (start.starts_with("\x1f\x8b")) return "gzip";
  if (start.starts_with("\xfd\x37zXZ")) return "xz";
  if (start.starts_with("\x28\xb5\x2f\xfd") || start.starts_with("P*M\x18")) return "zstd";
  // "BZh9" alone could be the name of a task.
  const bool bzip2 = start.starts_with("BZh") && start.size() > 4 &&
                     (start.substr(4).starts_with("1AY&SY") || start[4] == '\x17');
  return bzip2 ? "bzip2" : "";
}

}  // namespace

bool is_tarball(std::string_view start) {
  constexpr std::size_t kMagicOffset = 257;
  return start.size() > kMagicOffset && start.substr(kMagicOffset).starts_with("ustar") &&
         start.substr(0, kMagicOffset).find('\0') != std::string_view::npos;
}

void with_decompressed(PeekSource& source, Wrapping& wrapping,
                       const std::function<void(PeekSource&)>& use) {
  const std::string_view compression = compression_of(source.start());
  if (compression.empty()) {
    use(source);
    return;
  }
  Unpacker unpacker(source, compression, wrapping);
  unpacker.next_member();
  PeekSource inside(unpacker);
  with_decompressed(inside, wrapping, use);
}

Unpacker::Unpacker(ByteSource& source, std::string_view format, Wrapping& wrapping)
    : source_(source),
      format_(format),
      wrapping_(wrapping),
      api_(fmt::format("reading {} files", format)),
      input_(kUnpackerInputBytes),
      handle_(api_.read_new(), api_.read_free) {
  if (!handle_) throw std::bad_alloc();
  enable_format();
  if (api_.read_open(handle_.get(), this, nullptr, supply, nullptr) != ARCHIVE_OK) {
    stop();
    return;
  }
  if (format_ == "tar") return;
  // libarchive takes off every layer of the one compression, and counts the input as a filter too.
  const int layers = api_.filter_count(handle_.get()) - 1;
  if (layers < 1) throw Error(fmt::format("the {} header is damaged or cut short", format_));
  wrapping_.compression_layers += layers;
  if (wrapping_.compression_layers > kMostCompressionLayers) {
    throw Error(fmt::format("it has more than {} layers of compression", kMostCompressionLayers));
  }
}

void Unpacker::enable_format() {
  if (format_ == "tar") {
    api_.read_support_format_tar(handle_.get());
    return;
  }
  int (*enable)(archive*) = nullptr;
  const std::string function = fmt::format("archive_read_support_filter_{}", format_);
  if (!api_.library.bind(enable, function.c_str()) || enable(handle_.get()) != ARCHIVE_OK) {
    throw Error(fmt::format("this libarchive was built without {}: decompress it first", format_));
  }
  api_.read_support_format_raw(handle_.get());
  api_.read_support_format_empty(handle_.get());
}

la_ssize_t Unpacker::supply(archive* /*handle*/, void* self, const void** block) {
  auto& unpacker = *static_cast<Unpacker*>(self);
  try {
    const std::size_t size = unpacker.source_.read(unpacker.input_);
    unpacker.input_ended_ = size == 0;
    unpacker.supplied_ += size;
    *block = unpacker.input_.data();
    return static_cast<la_ssize_t>(size);
  } catch (...) {
    unpacker.input_failure_ = std::current_exception();
    return ARCHIVE_FATAL;
  }
}

// After a failure. If libarchive asked for more than there is, the input was merely cut short.
void Unpacker::stop() {
  stopped_ = member_ended_ = true;
  if (input_failure_) std::rethrow_exception(input_failure_);
  if (!input_ended_) {
    const char* cause = api_.error_string(handle_.get());
    throw Error(fmt::format("the {} data is damaged before offset {}: {}", format_, supplied_,
                            printable(cause != nullptr ? cause : "it cannot be unpacked")));
  }
  wrapping_.cut_short = true;
}

std::optional<std::string> Unpacker::next_member() {
  if (stopped_) return std::nullopt;
  block_ = {};
  archive_entry* entry = nullptr;
  const int status = api_.read_next_header(handle_.get(), &entry);
  // A warning is about a name that the locale cannot spell.
  member_ended_ = stopped_ = status != ARCHIVE_OK && status != ARCHIVE_WARN;
  if (stopped_) {
    if (status != ARCHIVE_EOF || input_failure_) stop();
    return std::nullopt;
  }
  const char* path = api_.entry_pathname(entry);
  return path != nullptr ? path : "";
}

std::size_t Unpacker::read(std::span<char> buffer) {
  while (block_.empty() && !member_ended_) {
    const void* data = nullptr;
    std::size_t size = 0;
    la_int64_t offset = 0;
    const int status = api_.read_data_block(handle_.get(), &data, &size, &offset);
    if (status == ARCHIVE_OK) {
      block_ = {static_cast<const char*>(data), size};
    } else if (status == ARCHIVE_EOF && !input_failure_) {
      member_ended_ = true;
    } else {
      stop();
    }
  }
  const std::size_t size = block_.copy(buffer.data(), buffer.size());
  block_.remove_prefix(size);
  return size;
}

}  // namespace forge_stat::impl
