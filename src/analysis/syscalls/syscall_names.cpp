#include "analysis/syscalls/syscall_names.hpp"

#include <cstring>
#include <optional>

#include "analysis/syscalls/syscall_tables.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace forge_stat::analysis {
namespace {

std::optional<std::string> name_in_table(std::string_view table, std::int64_t wanted) {
  for (std::int64_t number = 0; number <= wanted;) {
    const std::string_view word = take_word(table);
    if (word.empty()) break;
    if (word.front() <= '9') {
      number = parse_signed(word).value_or(0);
    } else if (number++ == wanted) {
      return std::string(word);
    }
  }
  return std::nullopt;
}

}  // namespace

Architecture architecture_named(std::string_view machine) {
  if (machine.starts_with("x86") || (machine.starts_with('i') && machine.ends_with("86")))
    return Architecture::x86;
  const bool arm = machine.starts_with("aarch64") || machine.starts_with("arm");
  return arm ? Architecture::arm : Architecture::unknown;
}

Architecture own_architecture() {
#if defined(__x86_64__)
  return Architecture::x86;
#elif defined(__aarch64__)
  return Architecture::arm;
#else
  return Architecture::unknown;
#endif
}

std::string syscall_name(Architecture architecture, bool is_32_bit, std::int32_t number) {
  std::optional<std::string> name;
  if (architecture == Architecture::x86)
    name = name_in_table(is_32_bit ? kI386Calls : kX8664Calls, number);
  if (architecture == Architecture::arm)
    name = name_in_table(is_32_bit ? kArm32Calls : kArm64Calls, number);
  if (!name && architecture != Architecture::unknown) name = name_in_table(kSharedCalls, number);
  return name ? *name : fmt::format("syscall_{}", number);
}

bool never_returns(std::string_view name) { return name == "exit" || name == "exit_group"; }

bool waits_for_work(std::string_view name) {
  for (const std::string_view part :
       words("poll select accept wait pause sigsuspend futex nanosleep getevents io_uring_enter")) {
    if (name.find(part) != std::string_view::npos) return name != "epoll_ctl";
  }
  return false;
}

std::string errno_name(int error) {
  if (const char* name = strerrorname_np(error)) return name;
  return name_in_table(kKernelErrors, error).value_or(fmt::format("errno_{}", error));
}

}  // namespace forge_stat::analysis
