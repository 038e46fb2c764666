#include "trace/import/trace_dat/dat_file.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <new>

#include "base/error.hpp"
#include "base/module.hpp"

namespace forge_stat::trace {

DatFile::DatFile(int fd) : fd_(fd) {
  struct stat status{};
  if (::fstat(fd, &status) != 0) throw system_error("cannot read", errno);
  size_ = status.st_size;
}

std::size_t DatFile::read(std::uint64_t offset, std::span<char> buffer) const {
  std::size_t done = 0;
  while (done < buffer.size() && offset < size_) {
    const ssize_t got = TEMP_FAILURE_RETRY(::pread(fd_, buffer.data() + done, buffer.size() - done,
                                                   static_cast<off_t>(offset + done)));
    if (got < 0) throw system_error("cannot read", errno);
    if (got == 0) break;
    done += got;
  }
  return done;
}

bool DatFile::unpack(std::uint64_t offset, std::uint32_t packed_bytes, std::span<char> plain) {
  static const ZstdModule& zstd = load_module<ZstdModule>(
      "the trace.dat is compressed, and libzstd.so.1 is missing: install libzstd1");
  if (packed_bytes > plain.size() * 2 + 1024) return false;
  if (!zstd_) zstd_ = {zstd.create(), zstd.destroy};
  if (!zstd_) throw std::bad_alloc();
  packed_.resize(packed_bytes);
  std::string_view input(packed_.data(), read(offset, packed_));
  std::span<char> output = plain;
  if (zstd.decompress(zstd_.get(), input, output) == nullptr && input.empty() &&
      output.size() == plain.size()) {
    return true;
  }
  zstd_.reset();  // It is in the middle of a frame.
  return false;
}

}  // namespace forge_stat::trace
