#include <linux/io_uring.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <vector>

#include "base/fd.hpp"
#include "kernel/kernel.hpp"

namespace forge_stat::kernel {
namespace {

template <typename Result>
Result or_errno(Result result) {
  return result < 0 ? -errno : result;
}

constexpr std::size_t kMaskBytes = CPU_ALLOC_SIZE(CpuSet::kMaxCpu + 1);
constexpr std::size_t kMaskSets = kMaskBytes / sizeof(cpu_set_t);

class LinuxKernel final : public Kernel {
 public:
  int open(const perf_event_attr& attr, const Location& location, int group_fd) noexcept override {
    perf_event_attr sized = attr;  // The kernel writes to it on E2BIG.
    sized.size = sizeof(sized);
    const unsigned long flags = PERF_FLAG_FD_CLOEXEC | (location.cgroup ? PERF_FLAG_PID_CGROUP : 0);
    return static_cast<int>(or_errno(
        syscall(SYS_perf_event_open, &sized, location.pid, location.cpu, group_fd, flags)));
  }

  int control(int fd, Control request) noexcept override {
    return or_errno(ioctl(fd, static_cast<unsigned>(request), 0));
  }

  int set_filter(int fd, const char* filter) noexcept override {
    return or_errno(ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter));
  }

  int set_output(int fd, int owner) noexcept override {
    return or_errno(ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, owner));
  }

  ssize_t read(int fd, std::span<std::uint64_t> buffer) noexcept override {
    return or_errno(::read(fd, buffer.data(), buffer.size_bytes()));
  }

  int map(int fd, std::size_t bytes, void** address) noexcept override {
    *address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return *address == MAP_FAILED ? -errno : 0;
  }

  void unmap(void* address, std::size_t bytes) noexcept override { munmap(address, bytes); }

  void close(int fd) noexcept override { ::close(fd); }

  // An io_uring keeps its registered files until a kernel worker tears it down, so the slow last
  // close happens there and no process stays behind. Without io_uring this is a plain close.
  void close_in_background(std::span<const int> fds) noexcept override {
    // A seccomp filter may kill us for the mere attempt, and nothing tells what it would do.
    if (prctl(PR_GET_SECCOMP) != 0) return Kernel::close_in_background(fds);
    io_uring_params params{};
    const Fd ring(static_cast<int>(syscall(SYS_io_uring_setup, 1, &params)));
    if (ring) {
      syscall(SYS_io_uring_register, ring.get(), IORING_REGISTER_FILES, fds.data(), fds.size());
    }
    Kernel::close_in_background(fds);
  }

  CpuSet affinity() override {
    std::vector<cpu_set_t> mask(kMaskSets);
    std::vector<int> cpus;
    if (sched_getaffinity(0, kMaskBytes, mask.data()) != 0) return {};
    for (int cpu = 0; cpu <= CpuSet::kMaxCpu; ++cpu) {
      if (CPU_ISSET_S(cpu, kMaskBytes, mask.data())) cpus.push_back(cpu);
    }
    return CpuSet(std::move(cpus));
  }

  int set_affinity(const CpuSet& cpus) override {
    std::vector<cpu_set_t> mask(kMaskSets);
    for (const int cpu : cpus) CPU_SET_S(cpu, kMaskBytes, mask.data());
    return or_errno(sched_setaffinity(0, kMaskBytes, mask.data()));
  }
};

}  // namespace

Kernel& linux_kernel() {
  // Never destroyed, so that counters in other static objects can still close at exit.
  static auto* const kernel = new LinuxKernel();
  return *kernel;
}

}  // namespace forge_stat::kernel
