#include "session/control_channel.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <climits>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "base/write.hpp"

namespace forge_stat::session {
namespace {

constexpr std::size_t kLongestCommand = 64;

Fd borrow_descriptor(std::string_view number, int access) {
  const auto fd = parse_unsigned(number);
  if (!fd || *fd > INT_MAX || !is_inherited(static_cast<int>(*fd), access)) {
    throw Error(fmt::format("--control: {} is not a descriptor open for {}", quote(number),
                            access == O_RDONLY ? "reading" : "writing"),
                EBADF);
  }
  return Fd(fcntl(static_cast<int>(*fd), F_DUPFD_CLOEXEC, 0));
}

// Holding both ends, we neither wait for the other side nor see an end of file between its writers.
Fd open_fifo(std::string_view path) {
  Fd fifo(::open(std::string(path).c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
  if (!fifo) {
    throw system_error("--control: cannot open " + quote(path), errno, "create it with mkfifo");
  }
  struct stat about{};
  if (fstat(fifo.get(), &about) != 0 || !S_ISFIFO(about.st_mode)) {
    throw Error(fmt::format("--control: {} is not a FIFO: create one with mkfifo", quote(path)));
  }
  return fifo;
}

}  // namespace

ControlChannel::ControlChannel(std::string_view spec) {
  const bool by_number = spec.starts_with("fd:");
  const auto ends = split(spec.substr(spec.find(':') + 1), ',');
  if ((!by_number && !spec.starts_with("fifo:")) || ends.size() > 2) {
    throw Error("--control takes fd:CTL[,ACK] or fifo:CTL[,ACK], not " + quote(spec));
  }
  commands_ = by_number ? borrow_descriptor(ends[0], O_RDONLY) : open_fifo(ends[0]);
  if (ends.size() == 2)
    acks_ = by_number ? borrow_descriptor(ends[1], O_WRONLY) : open_fifo(ends[1]);
}

std::vector<std::string> ControlChannel::receive() {
  std::array<char, 512> buffer;
  const ssize_t got = ::read(commands_.get(), buffer.data(), buffer.size());
  if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR)) commands_.reset();
  std::vector<std::string> commands;
  const auto finish = [&] {
    if (!trim(unfinished_).empty()) commands.emplace_back(trim(unfinished_));
    unfinished_.clear();
  };
  for (const char c : std::string_view(buffer.data(), got > 0 ? got : 0)) {
    if (c == '\n' || c == '\r' || c == '\0') {
      finish();
    } else if (unfinished_.size() < kLongestCommand) {
      unfinished_ += c;
    }
    // perf's clients do not all end their commands.
    if (unfinished_ == "enable" || unfinished_ == "disable" || unfinished_ == "ping") finish();
  }
  return commands;
}

// A client that never reads its acknowledgements must not be able to stall the run.
void ControlChannel::acknowledge() const {
  pollfd writable{acks_.get(), POLLOUT, 0};
  if (acks_ && poll(&writable, 1, 0) > 0) write_all(acks_.get(), {"ack\n", sizeof("ack\n")});
}

}  // namespace forge_stat::session
