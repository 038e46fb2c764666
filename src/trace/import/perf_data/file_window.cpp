#include "trace/import/perf_data/file_window.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>

namespace forge_stat::trace {
namespace {

// A signal handler has no argument to find this by.
struct MappedPart {
  std::atomic<char*> start;
  std::atomic<std::size_t> size;
  std::atomic<bool> failed;
};

constinit MappedPart mapped_part;

void replace_mapped_part(char* start, std::size_t size) {
  if (mapped_part.size > 0) ::munmap(mapped_part.start, mapped_part.size);
  mapped_part.start = start;
  mapped_part.size = size;
}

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
  replace_mapped_part(nullptr, 0);
  ::sigaction(SIGBUS, &old_action_, nullptr);
}

std::string_view FileWindow::show(PerfSection part) {
  const std::uint64_t slack = part.offset % ::sysconf(_SC_PAGESIZE);
  void* start = ::mmap(nullptr, slack + part.size, PROT_READ, MAP_SHARED | MAP_POPULATE, fd_,
                       static_cast<off_t>(part.offset - slack));
  if (start == MAP_FAILED) return {};
  replace_mapped_part(static_cast<char*>(start), slack + part.size);
  return {static_cast<char*>(start) + slack, part.size};
}

bool FileWindow::failed() { return mapped_part.failed; }

}  // namespace forge_stat::trace
