#pragma once

#include <cstdlib>

#include "command/driver.hpp"

// The emulated machine's kernels have all that the collector needs, so it is never skipped there.
#define REQUIRE_BPF()                                                                     \
  if (geteuid() != 0 ||                                                                   \
      (!file_exists("/sys/kernel/btf/vmlinux") && getenv("FORGE_STAT_GUEST") == nullptr)) \
  GTEST_SKIP() << "The BPF collector needs root, and a kernel with BTF."
