#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdlib>

inline constexpr const char* kFaults = "page-faults:u";

// Takes exactly one page fault for each page.
inline void touch_pages(std::size_t pages) {
  const auto page = static_cast<std::size_t>(getpagesize());
  void* memory =
      mmap(nullptr, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) std::abort();
  madvise(memory, pages * page, MADV_NOHUGEPAGE);
  for (std::size_t i = 0; i < pages; ++i) static_cast<volatile char*>(memory)[i * page] = 1;
  munmap(memory, pages * page);
}

// Code that runs for the first time, or under a sanitizer, takes a few faults of its own.
inline bool is_about(double faults, double pages) {
  return faults >= pages && faults < pages + 100;
}
