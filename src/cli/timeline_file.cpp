#include "cli/timeline_file.hpp"

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "report/html_timeline.hpp"
#include "report/trace_event.hpp"
#include "trace/libarchive.hpp"

namespace forge_stat::impl {

// Compresses into a file. Nothing reaches the file before the first write().
class GzipStream {
 public:
  explicit GzipStream(AtomicFile& file) : file_(file) {
    const SharedLibrary& library = libarchive_.library;
    decltype(&archive_write_new) create = nullptr;
    decltype(&archive_write_add_filter_gzip) add_gzip = nullptr;
    decltype(&archive_write_set_format_raw) set_raw = nullptr;
    decltype(&archive_write_set_options) set_options = nullptr;
    decltype(&archive_write_set_bytes_per_block) set_block = nullptr;
    const bool bound = library.bind(create, "archive_write_new") &&
                       library.bind(add_gzip, "archive_write_add_filter_gzip") &&
                       library.bind(set_raw, "archive_write_set_format_raw") &&
                       library.bind(set_options, "archive_write_set_options") &&
                       library.bind(set_block, "archive_write_set_bytes_per_block") &&
                       library.bind(open_, "archive_write_open") &&
                       library.bind(write_header_, "archive_write_header") &&
                       library.bind(write_data_, "archive_write_data") &&
                       library.bind(close_, "archive_write_close") &&
                       library.bind(stream_.get_deleter(), "archive_write_free") &&
                       library.bind(new_entry_, "archive_entry_new") &&
                       library.bind(set_type_, "archive_entry_set_filetype") &&
                       library.bind(free_entry_, "archive_entry_free");
    if (bound) stream_.reset(create());
    if (!stream_ || add_gzip(stream_.get()) != ARCHIVE_OK || set_raw(stream_.get()) != ARCHIVE_OK ||
        set_options(stream_.get(), "gzip:compression-level=2") != ARCHIVE_OK ||
        set_block(stream_.get(), 0) != ARCHIVE_OK) {
      throw Error("this libarchive cannot write gzip: end the timeline's name with .json");
    }
  }

  void write(std::string_view bytes) {
    if (!std::exchange(begun_, true)) begin();
    ok_ = ok_ && write_data_(stream_.get(), bytes.data(), bytes.size()) >= 0;
  }

  void close() {
    if (ok_ && close_(stream_.get()) == ARCHIVE_OK) return;
    const char* cause = libarchive_.error_string(stream_.get());
    throw Error(fmt::format("cannot compress the timeline: {}",
                            cause != nullptr ? cause : "libarchive gives no cause"));
  }

 private:
  void begin() {
    const auto pass_on = [](archive*, void* file, const void* bytes, std::size_t size) {
      static_cast<AtomicFile*>(file)->append({static_cast<const char*>(bytes), size});
      return static_cast<la_ssize_t>(size);
    };
    const std::unique_ptr<archive_entry, decltype(free_entry_)> entry(new_entry_(), free_entry_);
    if (!entry) return;
    set_type_(entry.get(), AE_IFREG);
    ok_ = open_(stream_.get(), &file_, nullptr, pass_on, nullptr) == ARCHIVE_OK &&
          write_header_(stream_.get(), entry.get()) == ARCHIVE_OK;
  }

  AtomicFile& file_;
  Libarchive libarchive_{"a .json.gz timeline"};
  decltype(&archive_write_open) open_ = nullptr;
  decltype(&archive_write_header) write_header_ = nullptr;
  decltype(&archive_write_data) write_data_ = nullptr;
  decltype(&archive_write_close) close_ = nullptr;
  decltype(&archive_entry_new) new_entry_ = nullptr;
  decltype(&archive_entry_set_filetype) set_type_ = nullptr;
  decltype(&archive_entry_free) free_entry_ = nullptr;
  std::unique_ptr<archive, decltype(&archive_write_free)> stream_{nullptr, nullptr};
  bool begun_ = false;
  bool ok_ = false;
};

std::optional<TimelineFormat> timeline_format(std::string_view path) {
  if (path.ends_with(".json")) return TimelineFormat::json;
  if (path.ends_with(".json.gz")) return TimelineFormat::gzipped_json;
  if (path.ends_with(".html")) return TimelineFormat::html;
  return std::nullopt;
}

TimelineFile::TimelineFile(const std::string& path, std::uint64_t long_wait_ns) : file_(path) {
  const std::optional<TimelineFormat> format = timeline_format(path);
  ByteOutput output = [this](std::string_view bytes) { file_.append(bytes); };
  if (format == TimelineFormat::gzipped_json) {
    gzip_ = std::make_unique<GzipStream>(file_);
    output = [this](std::string_view bytes) { gzip_->write(bytes); };
  }
  writer_ = format == TimelineFormat::html ? html_timeline(std::move(output), long_wait_ns)
                                           : trace_event_timeline(std::move(output), long_wait_ns);
}

TimelineFile::~TimelineFile() = default;

std::vector<std::string> TimelineFile::finish(const TimelineWriter::Ending& ending) {
  std::vector<std::string> diagnostics = writer_->finish(ending);
  if (gzip_) gzip_->close();
  file_.commit();
  return diagnostics;
}

}  // namespace forge_stat::impl
