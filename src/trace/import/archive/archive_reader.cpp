#include "trace/import/archive/archive_reader.hpp"

#include <new>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/module.hpp"

namespace forge_stat::trace {
namespace {

constexpr Code<> kArchiveCutShort{"archive_cut_short", Severity::warning,
                                  "the file was cut short: this is what could be unpacked"};

constexpr int kMaxCompressionLayers = 3;
constexpr std::size_t kArchiveInputBytes = std::size_t{64} << 10;

// The name of the compression that a stream starts with. Empty if there is none.
std::string_view compression_of(std::string_view start) {
  if (start.starts_with("\x1f\x8b")) return "gzip";
  if (start.starts_with("\xfd\x37zXZ")) return "xz";
  if (start.starts_with("\x28\xb5\x2f\xfd") || start.starts_with("P*M\x18")) return "zstd";
  // "BZh9" alone could be the name of a task.
  const bool bzip2 = start.starts_with("BZh") && start.size() > 4 &&
                     (start.substr(4).starts_with("1AY&SY") || start[4] == '\x17');
  return bzip2 ? "bzip2" : "";
}

bool is_compressed(const ImportInput& input) {
  return !compression_of(input.stream.start()).empty();
}

TraceFacts read_compressed(const ImportInput& input, Sink& sink) {
  TraceFacts facts;
  with_decompressed(input.stream, input.unpacking, [&](PeekSource& inside) {
    facts = import_trace({inside, input.unpacking, input.importers}, sink);
  });
  report_cut_archive(input.unpacking, facts);
  return facts;
}

}  // namespace

const Importer kCompressedImporter{is_compressed, read_compressed};

void with_decompressed(PeekSource& source, UnpackState& unpacking,
                       const std::function<void(PeekSource&)>& use) {
  const std::string_view compression = compression_of(source.start());
  if (compression.empty()) return use(source);
  ArchiveReader reader(source, compression, unpacking);
  reader.next_member();
  PeekSource inside(reader);
  with_decompressed(inside, unpacking, use);
}

void report_cut_archive(const UnpackState& unpacking, TraceFacts& facts) {
  if (!unpacking.cut_short || facts.truncated) return;
  facts.truncated = true;
  facts.diagnostics.push_back(kArchiveCutShort());
}

ArchiveReader::ArchiveReader(ByteSource& source, std::string_view format, UnpackState& unpacking)
    : source_(source),
      format_(format),
      unpacking_(unpacking),
      module_(load_module<ArchiveModule>(
          fmt::format("reading {} files needs libarchive.so.13: install libarchive13", format))),
      input_(kArchiveInputBytes),
      handle_(module_.create(), module_.destroy) {
  if (!handle_) throw std::bad_alloc();
  if (!module_.enable_format(handle_.get(), format_)) {
    throw Error(fmt::format("this libarchive was built without {}: decompress it first", format_));
  }
  const int layers = module_.open(handle_.get(), read_input, this);
  if (layers < 0) handle_failure();
  if (stopped_ || format_ == "tar") return;
  if (layers == 0) throw Error(fmt::format("the {} header is damaged or cut short", format_));
  unpacking_.compression_layers += layers;
  if (unpacking_.compression_layers > kMaxCompressionLayers) {
    throw Error(fmt::format("it has more than {} layers of compression", kMaxCompressionLayers));
  }
}

ssize_t ArchiveReader::read_input(archive* /*handle*/, void* self, const void** block) noexcept {
  auto& reader = *static_cast<ArchiveReader*>(self);
  try {
    const std::size_t size = reader.source_.read(reader.input_);
    reader.input_ended_ = size == 0;
    reader.input_offset_ += size;
    *block = reader.input_.data();
    return static_cast<ssize_t>(size);
  } catch (...) {
    reader.input_failure_ = std::current_exception();
    return -1;
  }
}

bool ArchiveReader::succeeded(ArchiveModule::Status status) {
  if (status == ArchiveModule::Status::ok) return true;
  if (status == ArchiveModule::Status::failed || input_failure_) handle_failure();
  return false;
}

// Throws, unless libarchive asked for more input than there is: then the file was only cut short.
void ArchiveReader::handle_failure() {
  stopped_ = member_ended_ = true;
  if (input_failure_) std::rethrow_exception(input_failure_);
  if (!input_ended_) {
    const char* cause = module_.last_error(handle_.get());
    throw Error(fmt::format("the {} data is damaged before offset {}: {}", format_, input_offset_,
                            printable(cause != nullptr ? cause : "it cannot be unpacked")));
  }
  unpacking_.cut_short = true;
}

std::optional<std::string> ArchiveReader::next_member() {
  if (stopped_) return std::nullopt;
  block_ = {};
  std::string_view path;
  member_ended_ = stopped_ = !succeeded(module_.next_member(handle_.get(), path));
  return stopped_ ? std::nullopt : std::optional<std::string>(path);
}

std::size_t ArchiveReader::read(std::span<char> buffer) {
  while (block_.empty() && !member_ended_) {
    member_ended_ = !succeeded(module_.next_block(handle_.get(), block_));
  }
  const std::size_t size = block_.copy(buffer.data(), buffer.size());
  block_.remove_prefix(size);
  return size;
}

}  // namespace forge_stat::trace
