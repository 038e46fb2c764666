#include "trace/import/perf_data/module/zstd.hpp"

#include <zstd.h>

#include "base/module.hpp"

namespace forge_stat::trace {
namespace {

const char* decompress_zstd(ZSTD_DStream* stream, std::string_view& input,
                            std::span<char>& output) {
  ZSTD_inBuffer from{input.data(), input.size(), 0};
  ZSTD_outBuffer to{output.data(), output.size(), 0};
  const std::size_t status = ZSTD_decompressStream(stream, &to, &from);
  input.remove_prefix(from.pos);
  output = output.first(to.pos);
  return ZSTD_isError(status) != 0 ? ZSTD_getErrorName(status) : nullptr;
}

constexpr ZstdModule kZstdModule{ZSTD_createDStream, ZSTD_freeDStream, decompress_zstd};

}  // namespace

FORGE_STAT_EXPORT_MODULE(kZstdModule);

}  // namespace forge_stat::trace
