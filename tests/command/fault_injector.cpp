// A library for LD_PRELOAD that fails one of forge-stat's calls on /proc, /sys, the cgroup files or
// perf events. A call is known by its function and its file, with numbers replaced by N.
//
//   FAULT_LOG=FILE                  appends a line for each such call
//   FAULT="FIRST LAST ERRNO CALL"   fails the occurrences FIRST to LAST of CALL, counted from 1

#undef _FORTIFY_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string>

#define REAL(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

namespace {

struct Fault {
  Fault() {
    // A shell that goes on to exec forge-stat passes the variables on.
    if (std::string(program_invocation_short_name) != "forge-stat") return;
    pid = getpid();
    int skipped = 0;
    if (const char* text = std::getenv("FAULT")) {
      std::sscanf(text, "%d %d %d %n", &first, &last, &error, &skipped);
      call = text + skipped;
    }
    if (const char* path = std::getenv("FAULT_LOG"))
      log = REAL(open)(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    unsetenv("LD_PRELOAD");
  }

  pid_t pid = 0;
  int first = 0;
  int last = 0;
  int error = 0;
  int log = -1;
  int seen = 0;
  std::string call;
} fault;

bool fails(const char* function, const std::string& file) {
  std::string call = std::string(function) + ' ';
  for (const char c : file) {
    if (c < '0' || c > '9') {
      call += c;
    } else if (!call.ends_with('N')) {
      call += 'N';
    }
  }
  if (fault.log >= 0) dprintf(fault.log, "%s\n", call.c_str());
  if (call != fault.call || ++fault.seen < fault.first || fault.seen > fault.last) return false;
  errno = fault.error;
  return true;
}

// The command shares our memory until its exec, and must neither allocate nor fail.
bool is_forge_stat() { return getpid() == fault.pid; }

bool fails_on(const char* function, int fd, const char* name = "") {
  if (!is_forge_stat()) return false;
  const int before = errno;
  std::string path = name;
  if (!path.starts_with('/')) {
    char target[PATH_MAX] = "";
    if (readlink(("/proc/self/fd/" + std::to_string(fd)).c_str(), target, sizeof(target) - 1) > 0)
      path = target + (path.empty() ? "" : "/" + path);
  }
  errno = before;
  const bool watched = path.starts_with("/proc") || path.starts_with("/sys") ||
                       path.find("cgroup") != path.npos || path == "anon_inode:[perf_event]";
  return watched && fails(function, path);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the C library's names.
extern "C" {

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int mode = va_arg(rest, int);
  va_end(rest);
  return fails_on("open", -1, path) ? -1 : REAL(open)(path, flags, mode);
}

int openat(int folder, const char* path, int flags, ...) {
  return fails_on("open", folder, path) ? -1 : REAL(openat)(folder, path, flags, 0666);
}

ssize_t read(int fd, void* buffer, size_t size) {
  return fails_on("read", fd) ? -1 : REAL(read)(fd, buffer, size);
}

ssize_t pread(int fd, void* buffer, size_t size, off_t at) {
  return fails_on("read", fd) ? -1 : REAL(pread)(fd, buffer, size, at);
}

ssize_t getdents64(int fd, void* buffer, size_t size) noexcept {
  return fails_on("getdents", fd) ? -1 : REAL(getdents64)(fd, buffer, size);
}

DIR* opendir(const char* path) {
  return fails_on("open", -1, path) ? nullptr : REAL(opendir)(path);
}

dirent* readdir(DIR* folder) {
  return fails_on("getdents", dirfd(folder)) ? nullptr : REAL(readdir)(folder);
}

int access(const char* path, int mode) noexcept {
  return fails_on("access", -1, path) ? -1 : REAL(access)(path, mode);
}

int faccessat(int folder, const char* path, int mode, int flags) noexcept {
  return fails_on("access", folder, path) ? -1 : REAL(faccessat)(folder, path, mode, flags);
}

int fstatat(int folder, const char* path, struct stat* about, int flags) noexcept {
  return fails_on("stat", folder, path) ? -1 : REAL(fstatat)(folder, path, about, flags);
}

ssize_t readlinkat(int folder, const char* path, char* buffer, size_t size) noexcept {
  return fails_on("readlink", folder, path) ? -1 : REAL(readlinkat)(folder, path, buffer, size);
}

int ioctl(int fd, unsigned long request, ...) noexcept {
  va_list rest;
  va_start(rest, request);
  void* const argument = va_arg(rest, void*);
  va_end(rest);
  return fails_on("ioctl", fd) ? -1 : REAL(ioctl)(fd, request, argument);
}

void* mmap(void* address, size_t size, int protection, int flags, int fd, off_t at) noexcept {
  return fd >= 0 && fails_on("mmap", fd) ? MAP_FAILED
                                         : REAL(mmap)(address, size, protection, flags, fd, at);
}

// The CPU clocks of other processes have negative ids.
int clock_gettime(clockid_t clock, timespec* time) noexcept {
  static const auto real = REAL(clock_gettime);
  return clock < 0 && is_forge_stat() && fails("clock_gettime", "") ? -1 : real(clock, time);
}

long syscall(long number, ...) noexcept {
  long words[6];
  va_list rest;
  va_start(rest, number);
  for (long& word : words) word = va_arg(rest, long);
  va_end(rest);
  if (is_forge_stat() && ((number == SYS_perf_event_open && fails("perf_event_open", "")) ||
                          (number == SYS_pidfd_open && fails("pidfd_open", "")))) {
    return -1;
  }
  return REAL(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
}
// NOLINTEND(readability-identifier-naming)

// The command's first call would otherwise look the clock up while it shares our memory.
[[gnu::constructor]] static void look_up_the_clock() {
  timespec unused{};
  clock_gettime(CLOCK_MONOTONIC, &unused);
}
