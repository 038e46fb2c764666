#include "trace/perf_data.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/fd.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "trace/byte_cursor.hpp"
#include "trace/perf_format.hpp"
#include "trace/perf_records.hpp"

namespace forge_stat::impl {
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

std::string read_perf_bytes(ByteSource& source, std::size_t size) {
  std::string bytes(size, '\0');
  std::size_t done = 0;
  while (done < size) {
    const std::size_t got = source.read(std::span(bytes).subspan(done));
    if (got == 0) break;
    done += got;
  }
  bytes.resize(done);
  return bytes;
}

// Read, not mapped: a mapped file that shrinks, as when it is recorded again, raises SIGBUS.
class PerfSectionSource final : public ByteSource {
 public:
  PerfSectionSource(int fd, PerfSection section, Progress progress = {})
      : fd_(fd), at_(section.offset), end_(at_ + section.size), progress_(std::move(progress)) {}

  std::size_t read(std::span<char> buffer) override {
    constexpr std::uint64_t kProgressStep = std::uint64_t{4} << 20;
    const std::size_t wanted = std::min<std::uint64_t>(buffer.size(), end_ - at_);
    ssize_t got = 0;
    do {
      got = ::pread(fd_, buffer.data(), wanted, static_cast<off_t>(at_));
    } while (got < 0 && errno == EINTR);
    if (got < 0) throw system_error("cannot read", errno);
    if (progress_ && (at_ + got) / kProgressStep != at_ / kProgressStep) progress_(at_ + got, end_);
    at_ += got;
    return got;
  }

  [[nodiscard]] bool finished() const { return at_ == end_; }

 private:
  int fd_;
  std::uint64_t at_;
  std::uint64_t end_;
  Progress progress_;
};

TraceFacts read_perf_pipe_form(ByteSource& source, Sink& sink) {
  PerfMetadata metadata;
  PerfRecords records(metadata, sink);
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
class PerfFile {
 public:
  PerfFile(int fd, std::uint64_t size) : fd_(fd), size_(size) {}

  TraceFacts read(Sink& sink, const Progress& progress) {
    PerfRecords records(metadata_, sink);
    try {
      read_header();
      read_attrs();
      find_end_of_records();
      if (!records_cut_) read_features();
      at_ = formats_at_;
      records.declare_events();
    } catch (const Error& error) {
      throw perf_error_at(at_, error);
    }
    return read_records(records, progress);
  }

 private:
  std::string section(PerfSection place, std::string_view what) {
    at_ = place.offset;
    if (place.size > PerfMetadata::kMaxBytes) {
      throw Error(fmt::format("the {} is over {} MiB", what, PerfMetadata::kMaxBytes >> 20));
    }
    if (place.within(size_)) {
      PerfSectionSource source(fd_, place);
      std::string bytes = read_perf_bytes(source, place.size);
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
    formats_at_ = header_.attrs.offset;
    for (ByteCursor cursor(attrs); !cursor.rest().empty();) {
      const std::string_view attr = cursor.bytes(header_.attr_size - sizeof(PerfSection));
      metadata_.add_event(attr, section(cursor.read<PerfSection>(), "list of event ids"));
    }
  }

  void find_end_of_records() {
    PerfSection& data = header_.data;
    if (!data.within(size_)) {
      cut_ = fmt::format("it ends after {} bytes, among its records", size_);
    } else if (data.size == 0 && !has_features_at(data.offset)) {
      cut_ = "its recorder did not finish it";
    } else {
      return;
    }
    data.offset = std::min(data.offset, size_);
    data.size = size_ - data.offset;
    records_cut_ = true;
  }

  // Taken for an offset, a record's header is far beyond any file: its size is in the top bits.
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
      const PerfSection place =
          entry.within(size_) ? load_bytes<PerfSection>(section(entry, "list of features").data())
                              : entry;
      entry.offset += entry.size;
      if (!place.within(size_)) {
        cut_ = fmt::format(
            "it ends after {} bytes, with all its records but not all that "
            "describes them",
            size_);
      } else if (feature == PerfFeature::truncated) {
        cut_ = "--record reached --max-trace-size or a full disk, and kept the start of the run";
      } else if (PerfMetadata::is_used(feature)) {
        metadata_.add_feature(feature, section(place, "feature"));
        if (feature == PerfFeature::tracing_data) formats_at_ = place.offset;
      }
    }
  }

  TraceFacts read_records(PerfRecords& records, const Progress& progress) {
    PerfSectionSource source(fd_, header_.data, progress);
    try {
      const bool whole = records.read(source, header_.data.offset);
      if (!source.finished()) {
        cut_ = "it shrank while it was being read";
      } else if (!whole && !records_cut_) {
        throw Error("a record runs past the end of the records");
      }
      TraceFacts facts = records.finish();
      if (!cut_.empty()) mark_perf_cut_short(facts, cut_);
      return facts;
    } catch (const Error& error) {
      throw perf_error_at(records.offset(), error);
    }
  }

  int fd_;
  std::uint64_t size_;
  std::uint64_t at_ = 0;  // Of what is being read, for errors.
  std::uint64_t formats_at_ = 0;
  PerfFileHeader header_{};
  PerfMetadata metadata_;
  std::string cut_;  // How it was cut short, if it was.
  bool records_cut_ = false;
};

Fd spool_perf_data(std::string bytes, ByteSource& source) {
  const auto failure = [](int code) {
    return system_error("cannot copy the recording to " + quote(temporary_folder()), code,
                        "Name the file itself, or set TMPDIR to a folder with room for it.");
  };
  Fd file = open_temporary_file();
  if (!file) throw failure(errno);
  for (; !bytes.empty(); bytes = read_perf_bytes(source, std::size_t{256} << 10)) {
    if (const int code = write_all(file.get(), bytes); code != 0) throw failure(code);
  }
  return file;
}

}  // namespace

bool is_perf_data(std::string_view start) {
  const std::string_view magic = start.substr(0, kPerfMagic.size());
  return magic == kPerfMagic || magic == "2ELIFREP" || magic == "PERFFILE" || magic == "ELIFFREP";
}

TraceFacts read_perf_data(int fd, Sink& sink, const Progress& progress) {
  struct stat status{};
  if (::fstat(fd, &status) != 0) throw system_error("cannot read", errno);
  const auto size = static_cast<std::uint64_t>(status.st_size);
  PerfSectionSource start(fd, {0, kPerfPipeHeaderBytes});
  if (!is_perf_pipe_form(read_perf_bytes(start, std::min(size, kPerfPipeHeaderBytes)))) {
    return PerfFile(fd, size).read(sink, progress);
  }
  PerfSectionSource source(fd, {kPerfPipeHeaderBytes, size - kPerfPipeHeaderBytes}, progress);
  return read_perf_pipe_form(source, sink);
}

TraceFacts read_perf_data(ByteSource& source, Sink& sink) {
  std::string start = read_perf_bytes(source, kPerfPipeHeaderBytes);
  if (is_perf_pipe_form(start)) return read_perf_pipe_form(source, sink);
  return read_perf_data(spool_perf_data(std::move(start), source).get(), sink, {});
}

}  // namespace forge_stat::impl
