#include "trace/zstd_chunks.hpp"

#include <zstd.h>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/shared_library.hpp"

namespace forge_stat::impl {

struct ZstdChunks::Library {
  decltype(&ZSTD_createDStream) create = nullptr;
  decltype(&ZSTD_freeDStream) destroy = nullptr;
  decltype(&ZSTD_decompressStream) decompress = nullptr;
  decltype(&ZSTD_isError) is_error = nullptr;
  decltype(&ZSTD_getErrorName) error_name = nullptr;
  ZSTD_DStream* stream = nullptr;
};

ZstdChunks::ZstdChunks() : library_(std::make_unique<Library>()) {
  const SharedLibrary file("libzstd.so.1");
  Library& zstd = *library_;
  if (!file.bind(zstd.create, "ZSTD_createDStream") ||
      !file.bind(zstd.destroy, "ZSTD_freeDStream") ||
      !file.bind(zstd.decompress, "ZSTD_decompressStream") ||
      !file.bind(zstd.is_error, "ZSTD_isError") ||
      !file.bind(zstd.error_name, "ZSTD_getErrorName")) {
    throw Error("the records are compressed, and libzstd.so.1 is missing: install libzstd1");
  }
  zstd.stream = zstd.create();
  if (zstd.stream == nullptr) throw std::bad_alloc();
}

ZstdChunks::~ZstdChunks() { library_->destroy(library_->stream); }

std::size_t ZstdChunks::expand(std::string_view& input, std::span<char> output) {
  ZSTD_inBuffer from{input.data(), input.size(), 0};
  ZSTD_outBuffer to{output.data(), output.size(), 0};
  const std::size_t status = library_->decompress(library_->stream, &to, &from);
  if (library_->is_error(status) != 0) {
    throw Error(fmt::format("a compressed record is damaged: {}", library_->error_name(status)));
  }
  input.remove_prefix(from.pos);
  return to.pos;
}

}  // namespace forge_stat::impl
