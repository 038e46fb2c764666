#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "trace/import/perf_data/module/zstd.hpp"

namespace forge_stat::trace {

// The bytes of a trace.dat, plain or compressed.
class DatFile {
 public:
  // What precedes each run of compressed bytes.
  struct Packing {
    std::uint32_t packed_bytes;
    std::uint32_t plain_bytes;
  };

  explicit DatFile(int fd);

  [[nodiscard]] std::uint64_t size() const { return size_; }

  // Returns how much it stored, which is less than all only at the end of the file.
  [[nodiscard]] std::size_t read(std::uint64_t offset, std::span<char> buffer) const;

  // Whether the `packed_bytes` at `offset` are one zstd frame that fills `plain` exactly.
  [[nodiscard]] bool unpack(std::uint64_t offset, std::uint32_t packed_bytes,
                            std::span<char> plain);

 private:
  int fd_;
  std::uint64_t size_ = 0;
  std::string packed_;
  std::unique_ptr<ZstdModule::Stream, std::size_t (*)(ZstdModule::Stream*)> zstd_{nullptr, nullptr};
};

}  // namespace forge_stat::trace
