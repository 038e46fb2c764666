#pragma once

#include "check/harness.hpp"

namespace forge_stat::check {

// These are safe between fork and exec. touch_pages() returns false, with errno, without memory.
bool touch_pages(unsigned pages) noexcept;
void spin(std::uint64_t cpu_ns) noexcept;

std::unique_ptr<Child> start_linux_child();

}  // namespace forge_stat::check
