#pragma once

#include <sys/types.h>

#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "base/clock.hpp"
#include "base/cpu_set.hpp"
#include "kernel/perf_event.hpp"

namespace forge_stat::kernel {

// Where an event counts: a thread, a CPU or both, as the arguments of perf_event_open give it.
struct Location {
  pid_t pid = 0;  // 0 is the calling thread, -1 every task, and with `cgroup` a folder descriptor.
  int cpu = -1;   // -1 is any CPU.
  bool cgroup = false;

  auto operator<=>(const Location&) const = default;
};

enum class Control : std::uint16_t {
  enable = PERF_EVENT_IOC_ENABLE,
  disable = PERF_EVENT_IOC_DISABLE,
  reset = PERF_EVENT_IOC_RESET,
};

// The perf_event system calls, behind an interface so that tests can replace them. It makes no
// decisions of its own. Every call returns -errno on failure.
class Kernel {
 public:
  Kernel() = default;
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  virtual ~Kernel() = default;

  // Returns a close-on-exec descriptor. `group_fd` is -1 for a leader.
  virtual int open(const perf_event_attr& attr, const Location& location,
                   int group_fd) noexcept = 0;

  // Acts on this event alone: PERF_IOC_FLAG_GROUP is never passed.
  virtual int control(int fd, Control request) noexcept = 0;
  virtual int set_filter(int fd, const char* filter) noexcept = 0;

  // Sends the event's records to the ring of `owner`, which is on the same CPU and clock.
  virtual int set_output(int fd, int owner) noexcept = 0;

  // Returns the number of bytes read.
  virtual ssize_t read(int fd, std::span<std::uint64_t> buffer) noexcept = 0;

  // Maps the event's control page and the ring after it, if `bytes` leaves room for one.
  virtual int map(int fd, std::size_t bytes, void** address) noexcept = 0;
  virtual void unmap(void* address, std::size_t bytes) noexcept = 0;

  virtual void close(int fd) noexcept = 0;

  // Like close(), for descriptors whose last close is slow: the kernel may release them later.
  virtual void close_in_background(std::span<const int> fds) noexcept {
    for (const int fd : fds) close(fd);
  }

  // A clock that keeps pace with the enabled time of an event on a CPU.
  virtual std::uint64_t now_ns() noexcept { return monotonic_ns(); }

  // The CPUs that the calling thread may run on.
  virtual CpuSet affinity() = 0;
  virtual int set_affinity(const CpuSet& cpus) = 0;
};

// The running kernel. It has no state, so any thread may use it.
Kernel& linux_kernel();

// Owns an event descriptor, or holds the errno of the open that failed.
class EventFd {
 public:
  EventFd() = default;
  EventFd(Kernel& kernel, const perf_event_attr& attr, const Location& location, int group_fd = -1)
      : kernel_(&kernel), fd_(kernel.open(attr, location, group_fd)) {}
  EventFd(EventFd&& other) noexcept : kernel_(other.kernel_), fd_(other.release()) {}
  EventFd& operator=(EventFd&& other) noexcept {
    std::swap(kernel_, other.kernel_);
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~EventFd() { reset(); }

  explicit operator bool() const { return fd_ >= 0; }
  [[nodiscard]] int get() const { return fd_ >= 0 ? fd_ : -1; }
  [[nodiscard]] int error() const { return fd_ >= 0 ? 0 : -fd_; }
  int release() { return std::exchange(fd_, -1); }
  void reset() {
    if (fd_ >= 0) kernel_->close(release());
  }

 private:
  Kernel* kernel_ = nullptr;
  int fd_ = -1;
};

// Owns the mapping of an event. The address is null if it could not be made.
class EventMapping {
 public:
  EventMapping() = default;
  EventMapping(Kernel& kernel, int fd, std::size_t bytes) {
    void* address = nullptr;
    error_ = -kernel.map(fd, bytes, &address);
    if (error_ == 0) pages_ = {address, Unmap{&kernel, bytes}};
  }

  [[nodiscard]] void* address() const { return pages_.get(); }
  [[nodiscard]] int error() const { return error_; }

  // For a forked child, which does not inherit the mapping.
  void forget() { static_cast<void>(pages_.release()); }

 private:
  struct Unmap {
    Kernel* kernel;
    std::size_t bytes;
    void operator()(void* address) const { kernel->unmap(address, bytes); }
  };
  std::unique_ptr<void, Unmap> pages_{nullptr, Unmap{nullptr, 0}};
  int error_ = 0;
};

}  // namespace forge_stat::kernel
