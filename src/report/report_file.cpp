#include "report/report_file.hpp"

#include <array>

#include "base/format.hpp"
#include "base/module.hpp"
#include "forge_stat/error.hpp"
#include "report/module/gzip.hpp"

namespace forge_stat::report {

// Compresses into a file. Like the file, it reports a failure only when it is closed.
class GzipStream {
 public:
  explicit GzipStream(AtomicFile& file)
      : file_(file),
        zlib_(load_module<GzipModule>("writing a .gz file needs libz.so.1: install zlib1g")),
        stream_(zlib_.create(), zlib_.destroy) {
    if (!stream_) throw std::bad_alloc();
  }

  void write(std::string_view bytes, bool last = false) {
    while (step_.error == nullptr && !step_.finished && (!bytes.empty() || last)) {
      step_ = zlib_.compress(stream_.get(), bytes, block_, last);
      file_.append({block_.data(), step_.written});
    }
  }

  void close() {
    write("", true);
    if (step_.error != nullptr)
      throw Error(fmt::format("cannot compress the file: {}", step_.error));
  }

 private:
  AtomicFile& file_;
  const GzipModule& zlib_;
  std::unique_ptr<GzipModule::Stream, void (*)(GzipModule::Stream*)> stream_;
  GzipModule::Step step_;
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
