#pragma once

#include <cstdint>
#include <string_view>

// The things that the workload can do, each in an amount that is known beforehand.
namespace workload {

inline constexpr std::uintptr_t kStoreAddress = 0x10000000;

// Reports the cause and ends the whole process with status 2.
[[noreturn]] void fail(std::string_view message);
void check(bool worked, std::string_view what);

void call_getppid(std::uint64_t times);
void spin_in_user_mode(std::uint64_t ms);
void spin_in_kernel(std::uint64_t ms);
void sleep_for(std::uint64_t ms);
void take_naps(std::uint64_t naps);
void fault_pages(std::uint64_t pages);
void keep_resident(std::uint64_t mib);
void run_instructions(std::uint64_t count);
void store(std::uint64_t times);
void pin_to(std::uint64_t cpu);
void say(std::string_view text);
void await_line();
void set_name(std::string_view name);
void print_tid();
void print_usage();
void print_thread_usage();
void send_control(int control_fd, int ack_fd, std::string_view word);
void raise_signal(int number);

}  // namespace workload
