#include "markers/shared_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace forge_stat::markers {
namespace {

bool is_the_memory(const struct stat& about, std::uint64_t inode) {
  return about.st_ino == inode && about.st_nlink == 0 && about.st_size == kSharedBytes;
}

// Launchers often close the descriptors that they inherit, and forge-stat's own is then opened.
Fd open_shared_memory(std::string_view variable) {
  const std::vector<std::string_view> parts = split(variable, ':');
  if (parts.size() != 3 || !parse_unsigned(parts[0]) || !parse_unsigned(parts[1]) ||
      !parse_unsigned(parts[2]))
    throw Error(fmt::format("{} is set, and not by forge-stat", kVariable));
  const auto fd = static_cast<int>(parse_unsigned(parts[1]).value_or(0));
  const std::uint64_t inode = parse_unsigned(parts[2]).value_or(0);
  struct stat about{};
  if (fstat(fd, &about) == 0 && is_the_memory(about, inode))
    return Fd(fcntl(fd, F_DUPFD_CLOEXEC, 0));
  const std::string path = fmt::format("/proc/{}/fd/{}", parts[0], fd);
  if (stat(path.c_str(), &about) == 0 && is_the_memory(about, inode))
    return Fd(open(path.c_str(), O_RDWR | O_CLOEXEC));
  throw Error(
      "it cannot reach the forge-stat that asked for them, which has ended or runs as another "
      "user, in another container or on another host");
}

}  // namespace

void* map_shared_memory(const char* variable) noexcept try {
  const Fd file = open_shared_memory(variable);
  if (!file) throw system_error("it cannot open forge-stat's memory", errno);
  constexpr std::size_t kBytes = SharedMemory::kFirstBytes;
  void* start = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (start == MAP_FAILED) throw system_error("it cannot map forge-stat's memory", errno);
  Header& header = SharedMemory(start, kBytes).header();
  if (header.version == kLayoutVersion) {
    madvise(start, kBytes, MADV_DONTDUMP);
    return start;
  }
  ++header.processes_of_other_versions;
  munmap(start, kBytes);
  return nullptr;
} catch (const std::exception& error) {
  dprintf(STDERR_FILENO, "forge-stat: warning: the regions of process %d are not counted: %s\n",
          getpid(), error.what());
  return nullptr;
}

}  // namespace forge_stat::markers
