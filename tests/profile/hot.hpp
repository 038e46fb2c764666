#pragma once

#include <sys/mman.h>
#include <unistd.h>

[[gnu::noinline]] static char* fresh_pages(long pages) {
  const auto bytes = static_cast<size_t>(pages * getpagesize());
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, bytes, MADV_NOHUGEPAGE);
  return static_cast<char*>(memory);
}

// Takes exactly that many page faults, in the function that calls it.
[[gnu::always_inline]] inline void touch(long pages) {
  volatile char* memory = fresh_pages(pages);
  const long page_bytes = getpagesize();
  for (long page = 0; page < pages; ++page) memory[page * page_bytes] = 1;
}
