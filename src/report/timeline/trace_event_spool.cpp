#include "report/timeline/trace_event_spool.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/write.hpp"

namespace forge_stat::report {
namespace {

constexpr std::size_t kSpoolChunkBytes = std::size_t{128} << 10;

struct SpoolHeader {
  EventTrack track;
  TaskIndex named_after = kNoTask;
  std::uint32_t size = 0;
};

}  // namespace

EventSpool::EventSpool() : file_(open_temporary_file()) {
  if (!file_) fail(errno);
}

void EventSpool::add(const SpooledEvent& event) {
  const SpoolHeader header{event.track, event.named_after,
                           static_cast<std::uint32_t>(event.members.size())};
  buffer_.append(reinterpret_cast<const char*>(&header), sizeof(header));
  buffer_ += event.members;
  if (buffer_.size() >= kSpoolChunkBytes) flush();
}

void EventSpool::flush() {
  if (error_ == 0) error_ = write_all(file_.get(), buffer_);
  buffer_.clear();
}

void EventSpool::replay(const std::function<void(const SpooledEvent&)>& take) {
  flush();
  if (error_ != 0) fail(error_);
  std::string chunk(kSpoolChunkBytes, '\0');
  for (off_t offset = 0;;) {
    const ssize_t got = ::pread(file_.get(), chunk.data(), chunk.size(), offset);
    if (got == 0) return;
    if (got < 0) fail(errno);
    offset += got;
    buffer_.append(chunk.data(), got);
    std::string_view rest = buffer_;
    for (SpoolHeader header; rest.size() >= sizeof(header);) {
      std::memcpy(&header, rest.data(), sizeof(header));
      if (rest.size() < sizeof(header) + header.size) break;
      take({header.track, header.named_after, rest.substr(sizeof(header), header.size)});
      rest.remove_prefix(sizeof(header) + header.size);
    }
    buffer_.erase(0, buffer_.size() - rest.size());
  }
}

void EventSpool::fail(int error) {
  throw system_error("cannot keep the timeline's events in " + quote(temporary_folder()), error,
                     "Set TMPDIR to a folder with room for them.");
}

}  // namespace forge_stat::report
