#include "trace/import/perf_data/file_window.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <utility>

namespace forge_stat::trace {
namespace {

// A signal handler has no argument to find this by.
struct MappedPart {
  std::atomic<char*> start;
  std::atomic<std::size_t> size;
  std::atomic<bool> failed;
};

constinit MappedPart mapped_part;

// Returning repeats the access, which then reads a zero or, if it is not ours, ends the program.
void zero_mapped_part(int number, siginfo_t* fault, void* /*context*/) {
  const auto distance = reinterpret_cast<std::uintptr_t>(fault->si_addr) -
                        reinterpret_cast<std::uintptr_t>(mapped_part.start.load());
  mapped_part.failed = true;
  if (distance >= mapped_part.size ||
      ::mmap(mapped_part.start, mapped_part.size, PROT_READ,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED) {
    static_cast<void>(std::signal(number, SIG_DFL));
  }
}

}  // namespace

FileWindow::FileWindow(int fd) : fd_(fd) {
  struct sigaction action{};
  action.sa_sigaction = zero_mapped_part;
  action.sa_flags = SA_SIGINFO;
  ::sigaction(SIGBUS, &action, &old_action_);
  mapped_part.failed = false;
}

FileWindow::~FileWindow() {
  mapped_part.size = 0;
  shown_.unmap();
  if (ahead_.valid()) ahead_.get().unmap();
  ::sigaction(SIGBUS, &old_action_, nullptr);
}

void FileWindow::Mapped::unmap() const {
  if (start != nullptr) ::munmap(start, part.size);
}

FileWindow::Mapped FileWindow::map(int fd, PerfSection part) {
  const std::uint64_t slack = part.offset % ::sysconf(_SC_PAGESIZE);
  part = {part.offset - slack, part.size + slack};
  void* start = ::mmap(nullptr, part.size, PROT_READ, MAP_SHARED | MAP_POPULATE, fd,
                       static_cast<off_t>(part.offset));
  return start == MAP_FAILED ? Mapped() : Mapped{static_cast<char*>(start), part};
}

std::string_view FileWindow::show(PerfSection part, PerfSection next) {
  Mapped fresh = ahead_.valid() ? ahead_.get() : Mapped();
  if (part.offset < fresh.part.offset ||
      part.offset + part.size > fresh.part.offset + fresh.part.size) {
    fresh.unmap();
    fresh = map(fd_, part);
  }
  if (fresh.start == nullptr) return {};
  mapped_part.start = fresh.start;
  mapped_part.size = fresh.part.size;
  const Mapped old = std::exchange(shown_, fresh);
  if (next.size == 0) {
    old.unmap();
  } else {
    ahead_ = std::async([fd = fd_, old, next] {
      old.unmap();
      return map(fd, next);
    });
  }
  return {fresh.start + (part.offset - fresh.part.offset), part.size};
}

bool FileWindow::failed() { return mapped_part.failed; }

}  // namespace forge_stat::trace
