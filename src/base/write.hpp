#pragma once

#include <cstdint>
#include <string_view>

namespace forge_stat::inline base {

// Writing to a descriptor whose reader may stall. While a command runs, the signals that would end
// us are blocked, so a plain write() could make us deaf to them. All of these return 0 or an errno.

// Takes as much off the front of `bytes` as can be written without waiting.
int write_what_fits(int fd, std::string_view& bytes);

// Waits for the reader for as long as it takes, unless a signal that asks us to stop is pending or
// hurry_writes() says so. It then gives up with ETIMEDOUT after a second without progress.
int write_all(int fd, std::string_view bytes);

// From this moment of the monotonic clock on.
void hurry_writes(std::uint64_t from_ns = 0);

}  // namespace forge_stat::inline base
