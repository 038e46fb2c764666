#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <new>

// Work whose count is known on any machine: one page fault for each page. The first call in a
// process or thread can take a few more, to bring in its own code and stack.
inline void touch_fresh_pages(std::size_t pages) {
  const auto page_size = static_cast<std::size_t>(getpagesize());
  const std::size_t size = pages * page_size;
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  madvise(memory, size, MADV_NOHUGEPAGE);
  for (std::size_t at = 0; at < size; at += page_size) static_cast<volatile char*>(memory)[at] = 1;
  munmap(memory, size);
}
