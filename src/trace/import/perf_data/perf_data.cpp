// Reads perf.data, in its file form, its pipe form or its folder form.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/fd.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "trace/byte_cursor.hpp"
#include "trace/import/importer.hpp"
#include "trace/import/perf_data/record_reader.hpp"
#include "trace/import/perf_data/ring_files.hpp"
#include "trace/import/perf_data/section_source.hpp"
#include "trace/import/temporary_copy.hpp"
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

TraceFacts read_perf_pipe_form(ByteSource& source, Sink& sink) {
  PerfContent content(sink);
  PerfRecordReader records(content, kPerfPipeHeaderBytes);
  try {
    const bool whole = records.read(source);
    TraceFacts facts = content.finish();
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
  // `folder` is the one that the file is in, if the user named that.
  PerfFileReader(int fd, Sink& sink, std::string folder = {})
      : fd_(fd), folder_(std::move(folder)), content_(sink) {
    struct stat status{};
    if (::fstat(fd, &status) != 0) throw system_error("cannot read", errno);
    size_ = status.st_size;
    // A temporary copy has no name, and was written now.
    if (status.st_nlink > 0) written_ns_ = status.st_mtim.tv_sec * kSecond + status.st_mtim.tv_nsec;
  }

  TraceFacts read(const Progress& progress) {
    read_description();
    read_records(progress);
    if (has_feature(PerfFeature::folder_form)) {
      const std::string how = read_ring_files(folder_, content_, progress);
      if (truncation_.empty()) truncation_ = how;
    }
    TraceFacts facts = content_.finish();
    facts.written_ns = written_ns_;
    if (!truncation_.empty()) mark_perf_cut_short(facts, truncation_);
    return facts;
  }

 private:
  [[nodiscard]] bool has_feature(std::size_t feature) const {
    return ((header_.features[feature / 64] >> (feature % 64)) & 1) != 0;
  }

  void read_description() {
    try {
      read_header();
      if (has_feature(PerfFeature::counts_only)) throw Error(std::string(kHoldsOnlyCounts));
      if (has_feature(PerfFeature::folder_form) && folder_.empty()) {
        throw Error("`perf record --threads` keeps the samples in other files: name their folder");
      }
      read_attrs();
      find_end_of_records();
      records_truncated_ ? read_spare_features() : read_features();
      offset_ = formats_offset_;
      // simpleperf has its formats among the records.
      if (content_.metadata.has_formats()) content_.declare_events();
    } catch (const Error& error) {
      throw perf_error_at(offset_, error);
    }
  }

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
      content_.metadata.add_event(attr, section(cursor.read<PerfSection>(), "list of event ids"));
    }
  }

  void find_end_of_records() {
    PerfSection& data = header_.data;
    if (!data.within(size_)) {
      truncation_ = fmt::format("it ends after {} bytes, among its records", size_);
    } else if (data.size == 0 && !has_features_at(data.offset)) {
      truncation_ = "its recorder did not finish it";
      unfinished_ = true;
    } else {
      return;
    }
    data.offset = std::min(data.offset, size_);
    data.size = (unfinished_ ? end_of_written_pages(data.offset) : size_) - data.offset;
    records_truncated_ = true;
  }

  // --record claims room ahead, which reads as zeros. A signal can stop a write at the end of any
  // page, and a record that runs from there into the zeros would look whole.
  std::uint64_t end_of_written_pages(std::uint64_t start) {
    constexpr std::uint64_t kPage = 4096;
    std::uint64_t end = size_;
    while (end > start) {
      const std::uint64_t page = std::max(start, (end - 1) / kPage * kPage);
      if (section({page, end - page}, "records").find_first_not_of('\0') != std::string::npos)
        break;
      end = page;
    }
    return end;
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
      if (!has_feature(feature)) continue;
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
      } else if (feature == PerfFeature::build_ids && content_.stream.takes_mappings()) {
        content_.stream.add_build_ids(section(extent, "list of build ids"));
      } else if (PerfMetadata::uses_feature(feature)) {
        content_.metadata.add_feature(feature, section(extent, "feature"));
        if (feature == PerfFeature::tracing_data) formats_offset_ = extent.offset;
      }
    }
  }

  void read_spare_features() {
    if (!header_.spare.within(size_) || header_.spare.size > PerfMetadata::kMaxBytes) return;
    const std::string spare = section(header_.spare, "copy of the features");
    ByteCursor cursor(spare);
    if (cursor.bytes(kSpareFeaturesMagic.size()) != kSpareFeaturesMagic) return;
    while (!cursor.rest().empty()) {
      const std::uint64_t feature = cursor.u64();
      content_.metadata.add_feature(feature, cursor.bytes(cursor.u64()));
    }
  }

  void read_records(const Progress& progress) {
    PerfSectionSource source(fd_, header_.data, progress);
    PerfRecordReader records(content_, header_.data.offset);
    if (unfinished_) records.expect_unfinished();
    try {
      const bool whole = records.read(source);
      source.require_intact();
      if (!source.finished() && !unfinished_) {
        truncation_ = "it shrank while it was being read";
      } else if (!whole && !records_truncated_) {
        throw Error("a record runs past the end of the records");
      }
      content_.declare_events();
    } catch (const Error& error) {
      source.require_intact();
      // The rest of a mapped page that the file no longer fills reads as zeros.
      if (struct stat now{}; fstat(fd_, &now) == 0 && S_ISREG(now.st_mode) &&
                             static_cast<std::uint64_t>(now.st_size) < size_)
        throw Error("it shrank while it was being read");
      throw perf_error_at(records.offset(), error);
    }
  }

  int fd_;
  std::string folder_;
  std::uint64_t size_ = 0;
  std::uint64_t written_ns_ = 0;
  std::uint64_t offset_ = 0;  // Of what is being read, for errors.
  std::uint64_t formats_offset_ = 0;
  PerfFileHeader header_{};
  PerfContent content_;
  std::string truncation_;  // How it was cut short, if it was.
  bool records_truncated_ = false;
  bool unfinished_ = false;
};

// Both --threads and --kcore make a folder, whose file `data` is in the file form.
Fd open_in_perf_folder(const std::string& folder) {
  Fd file(::open((folder + "/data").c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  if (!file && errno != ENOENT) throw system_error("cannot open its file 'data'", errno);
  return file;
}

bool is_perf_data(const ImportInput& input) {
  if (!input.folder.empty()) {
    const Fd file = open_in_perf_folder(input.folder);
    std::string magic(kPerfMagic.size(), '\0');
    return file && ::pread(file.get(), magic.data(), magic.size(), 0) > 0 && magic == kPerfMagic;
  }
  const std::string_view magic = input.stream.start().substr(0, kPerfMagic.size());
  return magic == kPerfMagic || magic == "2ELIFREP" || magic == "PERFFILE" || magic == "ELIFFREP";
}

TraceFacts read_perf_data(const ImportInput& input, Sink& sink) {
  if (!input.folder.empty()) {
    return PerfFileReader(open_in_perf_folder(input.folder).get(), sink, input.folder)
        .read(input.progress);
  }
  std::string start = input.stream.read_up_to(kPerfPipeHeaderBytes);
  if (is_perf_pipe_form(start)) return read_perf_pipe_form(input.stream, sink);
  if (input.file >= 0) return PerfFileReader(input.file, sink).read(input.progress);
  // The file form keeps its formats at the end, so it cannot be read as a stream.
  return PerfFileReader(copy_to_temporary_file(std::move(start), input.stream).get(), sink)
      .read({});
}

}  // namespace

const Importer kPerfDataImporter{is_perf_data, read_perf_data};

}  // namespace forge_stat::trace
