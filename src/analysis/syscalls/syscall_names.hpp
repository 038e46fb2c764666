#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace forge_stat::analysis {

// A kernel's architecture, which decides how its system calls are numbered.
enum class Architecture : std::uint8_t { unknown, x86, arm };

// From a name that uname gives, such as "x86_64", "i686" or "aarch64".
Architecture architecture_named(std::string_view machine);
Architecture own_architecture();

// "syscall_N" for a number that has no name.
std::string syscall_name(Architecture architecture, bool is_32_bit, std::int32_t number);

// exit and exit_group, which are calls but have no time.
bool never_returns(std::string_view name);

// Whether it is one of those in which an idle server sleeps, such as epoll_wait.
bool waits_for_work(std::string_view name);

// "ENOENT". It knows those that the kernel keeps to itself too, such as ERESTARTSYS.
std::string errno_name(int error);

}  // namespace forge_stat::analysis
