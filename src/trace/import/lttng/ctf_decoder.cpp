#include "trace/import/lttng/ctf_decoder.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <ctime>

#include "base/arithmetic.hpp"
#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "trace/byte_cursor.hpp"

namespace forge_stat::trace {
namespace {

constexpr std::size_t kDecoderBufferBytes = std::size_t{256} << 10;
constexpr std::uint64_t kDecoderPatienceNs = 5 * kSecond;
constexpr std::uint64_t kIndexingNsPerPacket = 200'000;  // It visits each before the first event.
constexpr std::uint64_t kMostDecoderBytes = std::uint64_t{1} << 30;

const CtfStaging* staging_of_child = nullptr;

// A signal that ends the parent runs no destructor, so the child clears up after it.
void outlive_parent_briefly(const CtfStaging& staging, pid_t parent) {
  staging_of_child = &staging;
  const auto clear_up = [](int /*signal*/) {
    staging_of_child->remove();
    _exit(1);
  };
  for (const int number : {SIGINT, SIGHUP, SIGQUIT}) (void)signal(number, SIG_IGN);
  for (const int number : {SIGTERM, SIGPIPE}) (void)signal(number, clear_up);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() != parent) clear_up(SIGTERM);
}

void prepare_for_library() {
  const int null = open("/dev/null", O_WRONLY);
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) dup2(null, fd);
  rlimit limit{};
  setrlimit(RLIMIT_CORE, &limit);
  // It holds a file open for each stream.
  if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
  // It loads code from where the environment says, which file capabilities must not allow.
  if (getauxval(AT_SECURE) != 0) clearenv();
  setenv("LIBBABELTRACE2_DISABLE_PYTHON_PLUGINS", "1", 1);
}

std::uint64_t cpu_time_of_child(pid_t pid) {
  clockid_t clock{};
  timespec used{};
  if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0) return 0;
  return used.tv_sec * kSecond + used.tv_nsec;
}

// Without the files that it has mapped.
std::uint64_t memory_of_child(pid_t pid) {
  const std::string statm = read_file(fmt::format("/proc/{}/statm", pid)).value_or("");
  const auto pages = words(statm);
  if (pages.size() < 3) return 0;
  const std::uint64_t resident = parse_unsigned(pages[1]).value_or(0);
  return minus_or_zero(resident, parse_unsigned(pages[2]).value_or(0)) * getpagesize();
}

}  // namespace

CtfDecoder::CtfDecoder(const BabeltraceModule& module, const CtfFiles& files,
                       const CtfStaging& staging)
    : patience_ns_(kDecoderPatienceNs + files.packets * kIndexingNsPerPacket),
      buffer_(kDecoderBufferBytes, '\0') {
  std::vector<const char*> folders;
  for (const std::string& folder : staging.folders()) folders.push_back(folder.c_str());
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw system_error("cannot make a pipe", errno);
  pipe_.reset(ends[0]);
  const Fd writing(ends[1]);
  fcntl(writing.get(), F_SETPIPE_SZ, kDecoderBufferBytes);
  const pid_t parent = getpid();
  child_ = fork();
  if (child_ < 0) throw system_error("cannot start a process for Babeltrace", errno);
  if (child_ > 0) return;
  pipe_.reset();
  outlive_parent_briefly(staging, parent);
  prepare_for_library();
  module.decode({folders, files.folders.front().metadata.ctf2, !files.cut.empty(), writing.get()});
  for (;;) pause();  // The parent ends us, unless it dies first and leaves the staging to us.
}

CtfDecoder::~CtfDecoder() {
  // If SIGCHLD is ignored, the id of a child that has crashed may be another process's by now.
  if (waitpid(child_, nullptr, WNOHANG) != 0) return;
  kill(child_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(child_, nullptr, 0));
}

std::optional<CtfDecoder::Message> CtfDecoder::next() {
  if (end_ - start_ < sizeof(CtfHeader) && !fill(sizeof(CtfHeader))) return std::nullopt;
  const auto header = load_bytes<CtfHeader>(buffer_.data() + start_);
  start_ += sizeof(CtfHeader);
  if (end_ - start_ < header.size && !fill(header.size)) return std::nullopt;
  start_ += header.size;
  return Message{header, {buffer_.data() + start_ - header.size, header.size}};
}

bool CtfDecoder::fill(std::size_t bytes) {
  std::memmove(buffer_.data(), buffer_.data() + start_, end_ - start_);
  end_ -= std::exchange(start_, 0);
  buffer_.resize(std::max(buffer_.size(), bytes));
  while (end_ < bytes) {
    if (!await_child()) return false;
    const ssize_t got =
        TEMP_FAILURE_RETRY(read(pipe_.get(), buffer_.data() + end_, buffer_.size() - end_));
    if (got <= 0) {
      failure_ = "it crashed";
      return false;
    }
    end_ += got;
  }
  return true;
}

// CPU time tells a child that spins from one that waits for a slow disk.
bool CtfDecoder::await_child() {
  constexpr int kCheckEveryMs = 100;
  std::optional<std::uint64_t> silent_since_ns;
  for (pollfd readable{pipe_.get(), POLLIN, 0}; poll(&readable, 1, kCheckEveryMs) <= 0;) {
    const std::uint64_t used_ns = cpu_time_of_child(child_);
    if (!silent_since_ns) silent_since_ns = used_ns;
    if (used_ns > *silent_since_ns + patience_ns_) failure_ = "it made no progress";
    if (memory_of_child(child_) > kMostDecoderBytes) failure_ = "it took more than 1 GiB of memory";
    if (!failure_.empty()) return false;
  }
  return true;
}

}  // namespace forge_stat::trace
