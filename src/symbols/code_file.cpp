#include "symbols/code_file.hpp"

#include <elf.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <cerrno>

#include "base/clock.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "symbols/build_id.hpp"

namespace forge_stat::symbols {
namespace {

Fd copy_of_vdso() {
  const auto* image = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
  Fd copy(image != nullptr ? memfd_create("vdso", MFD_CLOEXEC) : -1);
  if (copy && ::write(copy.get(), image, image->e_shoff + image->e_shnum * sizeof(Elf64_Shdr)) < 0)
    copy.reset();
  return copy;
}

// File systems give a deleted file's inode to a new one, with another generation.
bool has_inode_of(const MappedFile& mapped, int fd, const struct stat& status) {
  long generation = 0;
  return status.st_ino == mapped.inode &&
         (mapped.generation == 0 || ioctl(fd, FS_IOC_GETVERSION, &generation) != 0 ||
          static_cast<std::uint32_t>(generation) == static_cast<std::uint32_t>(mapped.generation));
}

Gap check_identity(const MappedFile& mapped, int fd, const struct stat& status) {
  if (!mapped.build_id.empty())
    return same_build_id(build_id_of_file(fd), mapped.build_id) ? Gap::none : Gap::changed;
  if (mapped.inode != 0 && !has_inode_of(mapped, fd, status)) return Gap::changed;
  // A file's times can be a tick behind the clock.
  timespec tick{};
  clock_getres(CLOCK_REALTIME_COARSE, &tick);
  return ns_of(status.st_ctim) + ns_of(tick) < mapped.mapped_ns ? Gap::none : Gap::changed;
}

// Whether the build id was read from a file that had already replaced the one that was mapped.
bool has_id_of_later_file(const MappedFile& mapped) {
  constexpr std::uint64_t kLongestFinish = 60 * kSecond;  // Of perf, which mapped_ns is late by.
  struct stat status{};
  const Fd file = mapped.build_id_read_ns != 0 ? open_regular_file(mapped.path, status) : Fd();
  const std::uint64_t changed_ns = ns_of(status.st_ctim);
  if (!file || changed_ns > mapped.build_id_read_ns) return false;
  return changed_ns > mapped.mapped_ns ||
         (changed_ns + kLongestFinish > mapped.mapped_ns && mapped.inode != 0 &&
          !has_inode_of(mapped, file.get(), status));
}

}  // namespace

std::uint64_t ns_of(const timespec& time) {
  return static_cast<std::uint64_t>(time.tv_sec) * kSecond +
         static_cast<std::uint64_t>(time.tv_nsec);
}

Fd open_regular_file(const std::string& path, struct stat& status) {
  if (::stat(path.c_str(), &status) != 0) return {};
  errno = ENOENT;
  if (!S_ISREG(status.st_mode)) return {};
  Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  if (file && ::fstat(file.get(), &status) != 0) file.reset();
  return file;
}

Fd CodeFile::open() const {
  if (path.empty()) return copy_of_vdso();
  struct stat status{};
  Fd file = open_regular_file(path, status);
  if (status.st_ino != inode || ns_of(status.st_ctim) != changed_ns) file.reset();
  return file;
}

CodeFile find_code_file(const MappedFile& mapped) {
  if (has_id_of_later_file(mapped)) return {Gap::changed};
  std::vector<std::string> paths{mapped.path};
  paths.insert(paths.end(), mapped.other_paths.begin(), mapped.other_paths.end());
  if (const std::string id = hex_of(mapped.build_id); !id.empty()) {
    // `perf record` keeps a copy of each file there.
    paths.push_back(fmt::format("{}/.debug/.build-id/{}/{}/elf", environment_value("HOME"),
                                id.substr(0, 2), id.substr(2)));
  }
  Gap first_gap = Gap::none;
  for (std::string& path : paths) {
    struct stat status{};
    const Fd file = open_regular_file(path, status);
    const Gap absent = errno == EACCES ? Gap::unreadable : Gap::missing;
    const Gap gap = file ? check_identity(mapped, file.get(), status) : absent;
    if (gap == Gap::none) {
      return {gap, std::move(path), status.st_ino, ns_of(status.st_ctim),
              static_cast<std::uint64_t>(status.st_size)};
    }
    if (first_gap == Gap::none) first_gap = gap;
  }
  return {first_gap};
}

}  // namespace forge_stat::symbols
