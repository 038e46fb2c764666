// Reads perf.data, in its file form or its pipe form.

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/fd.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/write.hpp"
#include "trace/byte_cursor.hpp"
#include "trace/import/importer.hpp"
#include "trace/import/perf_data/record_reader.hpp"
#include "trace/perf_format.hpp"

namespace forge_stat::trace {
namespace {

constexpr Code<std::string> kPerfDataCutShort{"perf_data_cut_short", Severity::warning,
                                              "the recording was cut short: {}"};

constexpr std::uint64_t kPerfPipeHeaderBytes = 16;
constexpr std::uint64_t kPerfFeaturelessHeaderBytes = 72;
constexpr std::uint64_t kMaxRecordedAttrBytes = 4096;

Error perf_error_at(std::uint64_t offset, const Error& error) {
  return Error(fmt::format("at offset {}: {}", offset, error.what()), error.code());
}

void mark_perf_cut_short(TraceFacts& facts, std::string_view how) {
  facts.truncated = true;
  facts.diagnostics.insert(facts.diagnostics.begin(), kPerfDataCutShort(std::string(how)));
}

// Checks the first 16 bytes, and returns the header's size, which tells the two forms apart.
std::uint64_t perf_header_size(std::string_view start) {
  ByteCursor cursor(start);
  const std::string_view magic = cursor.bytes(kPerfMagic.size());
  const std::uint64_t size = cursor.u64();
  if (magic == "2ELIFREP" || magic == "ELIFFREP") {
    throw Error("this perf.data is from a big-endian machine: analyze what `perf script` prints");
  }
  if (magic == "PERFFILE") {
    throw Error("this perf.data is of version 1: analyze what `perf script` prints");
  }
  if (!cursor.ok()) throw Error("the file ends inside its header");
  if (magic != kPerfMagic) throw Error("this is not perf.data");
  if (size != kPerfPipeHeaderBytes && size < kPerfFeaturelessHeaderBytes) {
    throw Error(fmt::format("the header has the impossible size {}", size));
  }
  return size;
}

bool is_perf_pipe_form(std::string_view start) {
  try {
    return perf_header_size(start) == kPerfPipeHeaderBytes;
  } catch (const Error& error) {
    throw perf_error_at(0, error);
  }
}

// This avoids mmap, which raises SIGBUS if the file shrinks, as when it is recorded again.
class PerfSectionSource final : public ByteSource {
 public:
  PerfSectionSource(int fd, PerfSection section, Progress progress = {})
      : fd_(fd),
        offset_(section.offset),
        end_(offset_ + section.size),
        progress_(std::move(progress)) {}

  std::size_t read(std::span<char> buffer) override {
    constexpr std::uint64_t kProgressStep = std::uint64_t{4} << 20;
    const std::size_t wanted = std::min<std::uint64_t>(buffer.size(), end_ - offset_);
    const ssize_t got =
        TEMP_FAILURE_RETRY(::pread(fd_, buffer.data(), wanted, static_cast<off_t>(offset_)));
    if (got < 0) throw system_error("cannot read", errno);
    if (progress_ && (offset_ + got) / kProgressStep != offset_ / kProgressStep)
      progress_(offset_ + got, end_);
    offset_ += got;
    return got;
  }

  [[nodiscard]] bool finished() const { return offset_ == end_; }

 private:
  int fd_;
  std::uint64_t offset_;
  std::uint64_t end_;
  Progress progress_;
};

TraceFacts read_perf_pipe_form(ByteSource& source, Sink& sink) {
  PerfMetadata metadata;
  PerfRecordReader records(metadata, sink);
  try {
    const bool whole = records.read(source, kPerfPipeHeaderBytes);
    TraceFacts facts = records.finish();
    if (!whole) {
      mark_perf_cut_short(facts, fmt::format("it ends in a record at offset {}", records.offset()));
    } else if (facts.events.empty()) {
      mark_perf_cut_short(facts, "it ends before its list of events");
    }
    return facts;
  } catch (const Error& error) {
    throw perf_error_at(records.offset(), error);
  }
}

// The file form: a header, the attrs, the records, and then a table of features and their sections.
class PerfFileReader {
 public:
  explicit PerfFileReader(int fd) : fd_(fd) {
    struct stat status{};
    if (::fstat(fd, &status) != 0) throw system_error("cannot read", errno);
    size_ = status.st_size;
  }

  TraceFacts read(Sink& sink, const Progress& progress) {
    PerfRecordReader records(metadata_, sink);
    try {
      read_header();
      read_attrs();
      find_end_of_records();
      if (!records_truncated_) read_features();
      offset_ = formats_offset_;
      records.declare_events();
    } catch (const Error& error) {
      throw perf_error_at(offset_, error);
    }
    return read_records(records, progress);
  }

 private:
  std::string section(PerfSection extent, std::string_view what) {
    offset_ = extent.offset;
    if (extent.size > PerfMetadata::kMaxBytes) {
      throw Error(fmt::format("the {} is over {} MiB", what, PerfMetadata::kMaxBytes >> 20));
    }
    if (extent.within(size_)) {
      PerfSectionSource source(fd_, extent);
      std::string bytes = source.read_up_to(extent.size);
      if (source.finished()) return bytes;
    }
    throw Error(fmt::format("the file ends after {} bytes, before the end of its {}", size_, what));
  }

  void read_header() {
    const std::uint64_t size = perf_header_size(section({0, kPerfPipeHeaderBytes}, "header"));
    std::string bytes = section({0, std::min<std::uint64_t>(size, sizeof(header_))}, "header");
    bytes.resize(sizeof(header_));
    header_ = load_bytes<PerfFileHeader>(bytes.data());
    if (header_.attr_size < PERF_ATTR_SIZE_VER0 + sizeof(PerfSection) ||
        header_.attr_size > kMaxRecordedAttrBytes || header_.attrs.size == 0 ||
        header_.attrs.size % header_.attr_size != 0) {
      throw Error(fmt::format("the header is damaged: it gives {} bytes of events, of {} each",
                              header_.attrs.size, header_.attr_size));
    }
    if (header_.data.offset < size) {
      throw Error("the header is damaged: it puts the records inside itself");
    }
  }

  void read_attrs() {
    const std::string attrs = section(header_.attrs, "list of events");
    formats_offset_ = header_.attrs.offset;
    for (ByteCursor cursor(attrs); !cursor.rest().empty();) {
      const std::string_view attr = cursor.bytes(header_.attr_size - sizeof(PerfSection));
      metadata_.add_event(attr, section(cursor.read<PerfSection>(), "list of event ids"));
    }
  }

  void find_end_of_records() {
    PerfSection& data = header_.data;
    if (!data.within(size_)) {
      truncation_ = fmt::format("it ends after {} bytes, among its records", size_);
    } else if (data.size == 0 && !has_features_at(data.offset)) {
      truncation_ = "its recorder did not finish it";
    } else {
      return;
    }
    data.offset = std::min(data.offset, size_);
    data.size = size_ - data.offset;
    records_truncated_ = true;
  }

  // Tells a table of features from records: a record's header, read as an offset, is far past the
  // end of any file, because its size is in the top bits.
  bool has_features_at(std::uint64_t offset) {
    const PerfSection entry{offset, sizeof(PerfSection)};
    if (!entry.within(size_)) return false;
    const auto first = load_bytes<PerfSection>(section(entry, "list of features").data());
    return first.offset > offset && first.within(size_);
  }

  void read_features() {
    PerfSection entry{header_.data.offset + header_.data.size, sizeof(PerfSection)};
    for (std::size_t feature = 0; feature < header_.features.size() * 64; ++feature) {
      if (((header_.features[feature / 64] >> (feature % 64)) & 1) == 0) continue;
      const PerfSection extent =
          entry.within(size_) ? load_bytes<PerfSection>(section(entry, "list of features").data())
                              : entry;
      entry.offset += entry.size;
      if (!extent.within(size_)) {
        truncation_ = fmt::format(
            "it ends after {} bytes, with all its records but not all that describes them", size_);
      } else if (feature == PerfFeature::truncated) {
        truncation_ =
            "--record reached --max-trace-size or a full disk, and kept the start of the run";
      } else if (PerfMetadata::uses_feature(feature)) {
        metadata_.add_feature(feature, section(extent, "feature"));
        if (feature == PerfFeature::tracing_data) formats_offset_ = extent.offset;
      }
    }
  }

  TraceFacts read_records(PerfRecordReader& records, const Progress& progress) {
    PerfSectionSource source(fd_, header_.data, progress);
    try {
      const bool whole = records.read(source, header_.data.offset);
      if (!source.finished()) {
        truncation_ = "it shrank while it was being read";
      } else if (!whole && !records_truncated_) {
        throw Error("a record runs past the end of the records");
      }
      TraceFacts facts = records.finish();
      if (!truncation_.empty()) mark_perf_cut_short(facts, truncation_);
      return facts;
    } catch (const Error& error) {
      throw perf_error_at(records.offset(), error);
    }
  }

  int fd_;
  std::uint64_t size_ = 0;
  std::uint64_t offset_ = 0;  // Of what is being read, for errors.
  std::uint64_t formats_offset_ = 0;
  PerfFileHeader header_{};
  PerfMetadata metadata_;
  std::string truncation_;  // How it was cut short, if it was.
  bool records_truncated_ = false;
};

Fd copy_to_temporary_file(std::string bytes, ByteSource& source) {
  const auto failure = [](int code) {
    return system_error("cannot copy the recording to " + quote(temporary_folder()), code,
                        "Name the file itself, or set TMPDIR to a folder with room for it.");
  };
  Fd file = open_temporary_file();
  if (!file) throw failure(errno);
  for (; !bytes.empty(); bytes = source.read_up_to(std::size_t{256} << 10)) {
    if (const int code = write_all(file.get(), bytes); code != 0) throw failure(code);
  }
  return file;
}

bool is_perf_data(const ImportInput& input) {
  const std::string_view magic = input.stream.start().substr(0, kPerfMagic.size());
  return magic == kPerfMagic || magic == "2ELIFREP" || magic == "PERFFILE" || magic == "ELIFFREP";
}

TraceFacts read_perf_data(const ImportInput& input, Sink& sink) {
  std::string start = input.stream.read_up_to(kPerfPipeHeaderBytes);
  if (is_perf_pipe_form(start)) return read_perf_pipe_form(input.stream, sink);
  if (input.file >= 0) return PerfFileReader(input.file).read(sink, input.progress);
  // The file form keeps its formats at the end, so it cannot be read as a stream.
  return PerfFileReader(copy_to_temporary_file(std::move(start), input.stream).get())
      .read(sink, {});
}

}  // namespace

const Importer kPerfDataImporter{is_perf_data, read_perf_data};

}  // namespace forge_stat::trace
