#include "trace/import/perf_data/ring_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <map>
#include <memory>

#include "base/fd.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "trace/import/perf_data/section_source.hpp"
#include "trace/scan.hpp"

namespace forge_stat::trace {
namespace {

// Small, since two steps of every file are held in memory to be put in order.
constexpr std::size_t kRingStepBytes = std::size_t{32} << 10;

struct RingFile {
  RingFile(std::string own_name, Fd opened, std::uint64_t size, PerfContent& content)
      : name(std::move(own_name)),
        fd(std::move(opened)),
        source(fd.get(), {0, size}),
        reader(content) {}

  std::string name;
  Fd fd;
  PerfSectionSource source;
  PerfRecordReader reader;
  std::uint64_t reached_ns = 0;
};

std::map<std::uint64_t, std::string> ring_file_names(const std::string& folder) {
  const auto all = list_folder(folder);
  if (!all) throw system_error("cannot list it", errno);
  std::map<std::uint64_t, std::string> names;
  for (const std::string& name : *all) {
    std::string_view rest = name;
    std::uint64_t number = 0;
    if (scan::take(rest, "data.") && scan::take_number(rest, number) && rest.empty()) {
      names[number] = name;
    }
  }
  return names;
}

}  // namespace

std::string read_ring_files(const std::string& folder, PerfContent& content,
                            const Progress& progress) {
  std::string truncation;
  // By the time that each had reached before its last step. A ring is only nearly in order.
  std::multimap<std::uint64_t, std::unique_ptr<RingFile>> files;
  std::uint64_t total = 0;
  std::uint64_t expected = 0;
  for (const auto& [number, name] : ring_file_names(folder)) {
    if (number != expected) truncation = fmt::format("data.{} is missing", expected);
    expected = number + 1;
    Fd fd(::open(fmt::format("{}/{}", folder, name).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat status{};
    if (!fd || ::fstat(fd.get(), &status) != 0) {
      const int code = errno;
      throw system_error("cannot open " + name, code);
    }
    total += status.st_size;
    files.emplace(0, std::make_unique<RingFile>(name, std::move(fd), status.st_size, content));
  }
  if (files.empty()) return "data.0 is missing";

  for (std::uint64_t done = 0; !files.empty();) {
    auto earliest = files.extract(files.begin());
    RingFile& file = *earliest.mapped();
    content.stream.deliver_until(earliest.key());
    const std::uint64_t before = file.reader.offset();
    const std::uint64_t time_before = content.stream.last_time();
    bool more = false;
    try {
      more = file.reader.step(file.source, kRingStepBytes);
    } catch (const Error& error) {
      throw Error(
          fmt::format("{}: at offset {}: {}", file.name, file.reader.offset(), error.what()),
          error.code());
    }
    const std::uint64_t megabytes = done >> 20;
    done += file.reader.offset() - before;
    if (progress && done >> 20 != megabytes) progress(done, total);
    if (more) {
      earliest.key() = file.reached_ns;
      if (content.stream.last_time() != time_before) file.reached_ns = content.stream.last_time();
      files.insert(std::move(earliest));
    } else if (!file.reader.ended_between_records() || !file.source.finished()) {
      truncation = fmt::format("{} ends in a record at offset {}", file.name, file.reader.offset());
    }
  }
  return truncation;
}

}  // namespace forge_stat::trace
