#include "report/report_file.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <array>

#include "base/format.hpp"
#include "forge_stat/error.hpp"

namespace forge_stat::report {

// Compresses into a file. Like the file, it reports a failure only when it is closed.
class GzipStream {
 public:
  explicit GzipStream(AtomicFile& file) : file_(file) {
    constexpr int kFastLevel = 2;
    constexpr int kGzipHeader = 16;
    status_ = deflateInit2(&stream_, kFastLevel, Z_DEFLATED, MAX_WBITS + kGzipHeader, MAX_MEM_LEVEL,
                           Z_DEFAULT_STRATEGY);
  }
  GzipStream(const GzipStream&) = delete;
  GzipStream& operator=(const GzipStream&) = delete;
  ~GzipStream() { deflateEnd(&stream_); }

  void write(std::string_view bytes, int flush = Z_NO_FLUSH) {
    stream_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream_.avail_in = static_cast<uInt>(bytes.size());
    while (status_ == Z_OK && (stream_.avail_in > 0 || flush == Z_FINISH)) {
      stream_.next_out = reinterpret_cast<Bytef*>(block_.data());
      stream_.avail_out = static_cast<uInt>(block_.size());
      status_ = deflate(&stream_, flush);
      file_.append({block_.data(), block_.size() - stream_.avail_out});
    }
  }

  void close() {
    write("", Z_FINISH);
    if (status_ == Z_STREAM_END) return;
    throw Error(fmt::format("cannot compress the file: {}", zError(status_)));
  }

 private:
  AtomicFile& file_;
  z_stream stream_{};
  int status_ = Z_OK;
  std::array<char, 65536> block_{};
};

ReportFile::ReportFile(const std::string& path) : file_(path) {
  if (path.ends_with(".gz")) gzip_ = std::make_unique<GzipStream>(file_);
}

ReportFile::~ReportFile() = default;

ByteOutput ReportFile::output() {
  if (gzip_) return [this](std::string_view bytes) { gzip_->write(bytes); };
  return [this](std::string_view bytes) { file_.append(bytes); };
}

void ReportFile::commit() {
  if (gzip_) gzip_->close();
  file_.commit();
}

}  // namespace forge_stat::report
