#include "trace/read_trace.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/fd.hpp"
#include "base/format.hpp"

namespace forge_stat::trace {
namespace {

// Reads a file or a pipe from its current position, and reports progress.
class DescriptorSource final : public ByteSource {
 public:
  DescriptorSource(int fd, std::uint64_t size, const Progress& progress)
      : fd_(fd), size_(size), progress_(progress) {}

  std::size_t read(std::span<char> buffer) override {
    constexpr std::uint64_t kProgressStep = std::uint64_t{1} << 20;
    const ssize_t size = TEMP_FAILURE_RETRY(::read(fd_, buffer.data(), buffer.size()));
    if (size < 0 && errno == EISDIR) return 0;  // A folder is offered as an empty stream.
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

TraceFacts read_opened_trace(int fd, const std::string& path, Sink& sink, const Progress& progress,
                             Importers importers) {
  struct stat status{};
  if (fstat(fd, &status) != 0) throw system_error("cannot read it", errno);
  if (isatty(fd) != 0) throw Error("it is a terminal: name a file, or pipe a recording in");
  const std::string folder = S_ISDIR(status.st_mode) ? path : "";
  const bool whole_file = S_ISREG(status.st_mode) && lseek(fd, 0, SEEK_CUR) == 0;
  DescriptorSource bytes(fd, whole_file ? status.st_size : 0, progress);
  PeekSource stream(bytes);
  UnpackState unpacking;
  return import_trace({stream, unpacking, importers, whole_file ? fd : -1, folder, progress}, sink);
}

}  // namespace

Importers registered_importers() {
  static constexpr const Importer* kImporters[] = {
#define IMPORTER(name) &(name),
#include "trace/import/importers.def"
#undef IMPORTER
  };
  return kImporters;
}

TraceFacts import_trace(const ImportInput& input, Sink& sink) {
  for (const Importer* importer : input.importers) {
    if (importer->recognises(input)) return importer->read(input, sink);
  }
  if (!input.folder.empty()) {
    throw Error("it is a folder, and not one that perf record or LTTng wrote", EISDIR);
  }
  // The importer of perf script text accepts every other stream.
  throw Error(input.unpacking.cut_short ? "it was cut short before anything could be decompressed"
                                        : "it is empty");
}

TraceFacts read_trace(ByteSource& source, Sink& sink) {
  PeekSource stream(source);
  UnpackState unpacking;
  return import_trace({stream, unpacking, registered_importers()}, sink);
}

TraceFacts read_trace(const std::string& path, Sink& sink, const Progress& progress,
                      Importers importers) {
  const bool standard_input = path == "-";
  const std::string name = standard_input ? "standard input" : quote(path);
  const Fd file(standard_input ? -1 : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  if (!standard_input && !file) {
    const int code = errno;
    throw system_error("cannot open " + name, code);
  }
  try {
    return read_opened_trace(standard_input ? STDIN_FILENO : file.get(),
                             standard_input ? "/dev/stdin" : path, sink, progress, importers);
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", name, error.what()), error.code());
  }
}

}  // namespace forge_stat::trace
