#pragma once

#include <unistd.h>

#include <cerrno>

namespace forge_stat::kernel {

#if defined(__x86_64__) || defined(__aarch64__)
inline constexpr bool kRawSyscallsPreserveErrno = true;
#else
inline constexpr bool kRawSyscallsPreserveErrno = false;
#endif

// A system call of three arguments, made in line. Returns -errno on failure.
template <typename First, typename Second, typename Third>
[[gnu::always_inline]] inline long raw_syscall(long number, First first, Second second,
                                               Third third) noexcept {
#if defined(__x86_64__)
  asm volatile("syscall"
               : "+a"(number)
               : "D"(first), "S"(second), "d"(third)
               : "rcx", "r11", "memory");
  return number;
#elif defined(__aarch64__)
  register long x8 asm("x8") = number;
  register First x0 asm("x0") = first;
  register Second x1 asm("x1") = second;
  register Third x2 asm("x2") = third;
  register long result asm("x0");
  asm volatile("svc 0" : "=r"(result) : "r"(x8), "r"(x0), "r"(x1), "r"(x2) : "memory");
  return result;
#else
  const long result = syscall(number, first, second, third);
  return result < 0 ? -errno : result;
#endif
}

}  // namespace forge_stat::kernel
