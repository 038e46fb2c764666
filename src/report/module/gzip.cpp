#include "report/module/gzip.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <climits>
#include <cstdlib>

#include "base/module.hpp"

namespace forge_stat::report {

struct GzipModule::Stream {
  z_stream zlib;
};

namespace {

GzipModule::Stream* create() {
  constexpr int kFastLevel = 2;
  constexpr int kGzipHeader = 16;
  auto* stream = static_cast<GzipModule::Stream*>(std::calloc(1, sizeof(GzipModule::Stream)));
  if (stream != nullptr &&
      deflateInit2(&stream->zlib, kFastLevel, Z_DEFLATED, MAX_WBITS + kGzipHeader, MAX_MEM_LEVEL,
                   Z_DEFAULT_STRATEGY) == Z_OK)
    return stream;
  std::free(stream);
  return nullptr;
}

void destroy(GzipModule::Stream* stream) {
  deflateEnd(&stream->zlib);
  std::free(stream);
}

GzipModule::Step compress(GzipModule::Stream* stream, std::string_view& input,
                          std::span<char> output, bool last) {
  z_stream& zlib = stream->zlib;
  const auto offered = static_cast<uInt>(std::min<std::size_t>(input.size(), UINT_MAX));
  zlib.next_in = reinterpret_cast<const Bytef*>(input.data());
  zlib.avail_in = offered;
  zlib.next_out = reinterpret_cast<Bytef*>(output.data());
  zlib.avail_out = static_cast<uInt>(output.size());
  const int status = deflate(&zlib, last ? Z_FINISH : Z_NO_FLUSH);
  input.remove_prefix(offered - zlib.avail_in);
  return {output.size() - zlib.avail_out, status == Z_STREAM_END,
          status == Z_OK || status == Z_STREAM_END ? nullptr : zError(status)};
}

constexpr GzipModule kGzip{create, destroy, compress};

}  // namespace

FORGE_STAT_EXPORT_MODULE(kGzip);

}  // namespace forge_stat::report
