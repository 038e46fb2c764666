#include "trace/read_trace.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/fd.hpp"
#include "base/format.hpp"
#include "trace/collect.hpp"
#include "trace/perf_data.hpp"
#include "trace/script_text.hpp"
#include "trace/unpacker.hpp"

namespace forge_stat::impl {
namespace {

constexpr Code<> kArchiveCutShort{"archive_cut_short", Severity::warning,
                                  "the file was cut short: this is what could be unpacked"};

class RecordingFile final : public ByteSource {
 public:
  RecordingFile(int fd, std::uint64_t size, const Progress& progress)
      : fd_(fd), size_(size), progress_(progress) {}

  std::size_t read(std::span<char> buffer) override {
    constexpr std::uint64_t kProgressStep = std::uint64_t{1} << 20;
    ssize_t size = ::read(fd_, buffer.data(), buffer.size());
    while (size < 0 && errno == EINTR) size = ::read(fd_, buffer.data(), buffer.size());
    if (size < 0) {
      const int code = errno;
      throw system_error(fmt::format("cannot read at offset {}", done_), code);
    }
    const std::uint64_t steps = done_ / kProgressStep;
    done_ += size;
    if (progress_ && done_ / kProgressStep != steps) progress_(done_, size_);
    return size;
  }

 private:
  int fd_;
  std::uint64_t size_;
  const Progress& progress_;
  std::uint64_t done_ = 0;
};

TraceFacts read_decompressed(PeekSource& source, Wrapping& wrapping, Sink& sink) {
  if (source.start().empty()) {
    throw Error(wrapping.cut_short ? "it was cut short before anything could be decompressed"
                                   : "it is empty");
  }
  if (is_perf_data(source.start())) return read_perf_data(source, sink);
  if (is_tarball(source.start())) return read_collect_tarball(source, wrapping, sink);
  return read_script_text(source, wrapping, sink);
}

TraceFacts read_any_stream(PeekSource& source, Sink& sink) {
  Wrapping wrapping;
  TraceFacts facts;
  with_decompressed(source, wrapping,
                    [&](PeekSource& inside) { facts = read_decompressed(inside, wrapping, sink); });
  if (wrapping.cut_short && !facts.truncated) {
    facts.truncated = true;
    facts.diagnostics.push_back(kArchiveCutShort());
  }
  return facts;
}

TraceFacts read_open_recording(int fd, Sink& sink, const Progress& progress) {
  struct stat status{};
  if (fstat(fd, &status) != 0) throw system_error("cannot read it", errno);
  if (S_ISDIR(status.st_mode)) {
    throw Error("it is a folder; for one from perf record --threads, give perf script's text",
                EISDIR);
  }
  if (isatty(fd) != 0) throw Error("it is a terminal: name a file, or pipe a recording in");
  const bool whole_file = S_ISREG(status.st_mode) && lseek(fd, 0, SEEK_CUR) == 0;
  RecordingFile file(fd, whole_file ? status.st_size : 0, progress);
  PeekSource source(file);
  if (whole_file && is_perf_data(source.start()) && lseek(fd, 0, SEEK_SET) == 0) {
    return read_perf_data(fd, sink, progress);
  }
  return read_any_stream(source, sink);
}

}  // namespace

TraceFacts read_trace(ByteSource& source, Sink& sink) {
  PeekSource peeked(source);
  return read_any_stream(peeked, sink);
}

TraceFacts read_trace(const std::string& path, Sink& sink, const Progress& progress) {
  const bool standard_input = path == "-";
  const std::string name = standard_input ? "standard input" : quote(path);
  const Fd file(standard_input ? -1 : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  if (!standard_input && !file) {
    const int code = errno;
    throw system_error("cannot open " + name, code);
  }
  try {
    return read_open_recording(standard_input ? STDIN_FILENO : file.get(), sink, progress);
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", name, error.what()), error.code());
  }
}

}  // namespace forge_stat::impl
