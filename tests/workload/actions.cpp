#include "actions.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <ctime>
#include <string>

namespace workload {
namespace {

constexpr std::uint64_t kMillisecond = 1'000'000;
constexpr std::uint64_t kSecond = 1'000'000'000;

std::uint64_t thread_cpu_ns() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * kSecond + now.tv_nsec;
}

rusage usage_of(int who) {
  rusage usage{};
  getrusage(who, &usage);
  return usage;
}

std::uint64_t to_ns(const timeval& time) { return time.tv_sec * kSecond + time.tv_usec * 1000; }

void sleep_ns(std::uint64_t ns) {
  timespec left{static_cast<time_t>(ns / kSecond), static_cast<long>(ns % kSecond)};
  TEMP_FAILURE_RETRY(nanosleep(&left, &left));
}

// One write, so that the lines of several threads cannot mix.
bool write_line(int fd, std::string_view text) {
  const std::string line = std::string(text) + '\n';
  return write(fd, line.data(), line.size()) == static_cast<ssize_t>(line.size());
}

void* map_fresh(std::uintptr_t address, std::size_t bytes) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | (address != 0 ? MAP_FIXED_NOREPLACE : 0);
  void* memory =
      mmap(reinterpret_cast<void*>(address), bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
  check(memory != MAP_FAILED, "mmap");
  madvise(memory, bytes, MADV_NOHUGEPAGE);  // Fails only on a kernel that has no huge pages.
  return memory;
}

void touch(void* memory, std::size_t pages) {
  const std::size_t page_bytes = getpagesize();
  auto* const bytes = static_cast<volatile char*>(memory);
  for (std::size_t page = 0; page < pages; ++page) bytes[page * page_bytes] = 1;
}

}  // namespace

void fail(std::string_view message) {
  write_line(STDERR_FILENO, "workload: " + std::string(message));
  _exit(2);
}

void check(bool worked, std::string_view what) {
  if (!worked) fail(std::string(what) + ": " + std::strerror(errno));
}

void call_getppid(std::uint64_t times) {
  for (; times > 0; --times) syscall(SYS_getppid);
}

void spin_in_user_mode(std::uint64_t ms) {
  // Reading this clock is a system call, so it is read only about every 0.1 ms.
  const std::uint64_t end = thread_cpu_ns() + ms * kMillisecond;
  while (thread_cpu_ns() < end) run_instructions(500'000);
}

void spin_in_kernel(std::uint64_t ms) {
  static std::array<char, std::size_t{256} << 10> sink;
  const std::uint64_t end = thread_cpu_ns() + ms * kMillisecond;
  const int zero = open("/dev/zero", O_RDONLY | O_CLOEXEC);
  while (thread_cpu_ns() < end) check(read(zero, sink.data(), sink.size()) > 0, "/dev/zero");
  close(zero);
}

void sleep_for(std::uint64_t ms) { sleep_ns(ms * kMillisecond); }

void take_naps(std::uint64_t naps) {
  // A short timer can expire before the thread has left the CPU, so count switches, not sleeps.
  const long end = usage_of(RUSAGE_THREAD).ru_nvcsw + static_cast<long>(naps);
  while (usage_of(RUSAGE_THREAD).ru_nvcsw < end) sleep_ns(100'000);
}

void fault_pages(std::uint64_t pages) {
  const std::size_t bytes = (pages + 1) * getpagesize();  // A mapping cannot be empty.
  void* memory = map_fresh(0, bytes);
  touch(memory, pages);
  munmap(memory, bytes);
}

void keep_resident(std::uint64_t mib) {
  if (mib > 0) touch(map_fresh(0, mib << 20), (mib << 20) / getpagesize());
}

// Two instructions a turn, and one more if the count is odd.
void run_instructions(std::uint64_t count) {
#if defined(__x86_64__)
  asm volatile("shr $1, %0; jnc 1f; nop; 1: sub $1, %0; jnc 1b" : "+r"(count) : : "cc");
#elif defined(__aarch64__)
  asm volatile("tbz %0, #0, 1f; nop; 1: lsr %0, %0, #1; 2: subs %0, %0, #1; b.hs 2b"
               : "+r"(count)
               :
               : "cc");
#else
#error "The workload's instruction loop exists for x86-64 and arm64 only."
#endif
}

void store(std::uint64_t times) {
  static auto* const variable =
      static_cast<volatile std::uint64_t*>(map_fresh(kStoreAddress, sizeof(std::uint64_t)));
  for (; times > 0; --times) *variable = times;
}

void pin_to(std::uint64_t cpu) {
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(cpu, &set);
  check(sched_setaffinity(0, sizeof set, &set) == 0, "pin");
}

void say(std::string_view text) { check(write_line(STDOUT_FILENO, text), "say"); }

// A byte at a time, which leaves the next line for whoever waits next.
void await_line() {
  char byte = 0;
  while (byte != '\n') {
    if (TEMP_FAILURE_RETRY(read(STDIN_FILENO, &byte, 1)) != 1) return;
  }
}

void set_name(std::string_view name) {
  check(prctl(PR_SET_NAME, std::string(name).c_str()) == 0, "name");
}

void print_tid() { say(std::to_string(gettid())); }

void print_usage() {
  const rusage own = usage_of(RUSAGE_SELF);
  const rusage children = usage_of(RUSAGE_CHILDREN);
  say(std::to_string(to_ns(own.ru_utime) + to_ns(children.ru_utime)) + ' ' +
      std::to_string(to_ns(own.ru_stime) + to_ns(children.ru_stime)));
}

void print_thread_usage() {
  const rusage own = usage_of(RUSAGE_THREAD);
  say(std::to_string(to_ns(own.ru_utime)) + ' ' + std::to_string(to_ns(own.ru_stime)));
}

void send_control(int control_fd, int ack_fd, std::string_view word) {
  constexpr std::string_view kAck{"ack\n", sizeof "ack\n"};  // With its terminator.
  check(write_line(control_fd, word), "control");
  std::array<char, kAck.size()> reply{};
  const ssize_t bytes = TEMP_FAILURE_RETRY(read(ack_fd, reply.data(), reply.size()));
  check(bytes >= 0, "control");
  if (std::string_view(reply.data(), bytes) != kAck) fail("control: the reply was not an ack");
}

void raise_signal(int number) {
  const rlimit no_core_file{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_file);
  check(std::raise(number) == 0, "raise");
}

}  // namespace workload
