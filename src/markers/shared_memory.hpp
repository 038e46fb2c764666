#pragma once

#include <sys/mman.h>

#include <bit>

#include "markers/layout.hpp"

namespace forge_stat::markers {

// A view of the start of the shared memory. A program maps only about as much as is in use, since
// mlockall and `ulimit -v` count all that is mapped. The command uses this class too, and it
// is all in this header so that the markers are not linked into the command.
class SharedMemory {
 public:
  static constexpr std::size_t kFirstBytes = std::size_t{64} << 10;

  SharedMemory(void* start, std::size_t bytes) : start_(static_cast<char*>(start)), bytes_(bytes) {}

  [[nodiscard]] Header& header() const { return *at<Header>(0); }
  template <typename Record>
  [[nodiscard]] Record* at(Offset offset) const {
    return reinterpret_cast<Record*>(start_ + offset);
  }

  // Zeroed bytes whose pages have been touched, or 0 if there is no room. The view then covers all
  // that was allocated before them, and pointers from earlier views stay valid.
  [[nodiscard]] Offset allocate(std::size_t bytes) {
    constexpr std::size_t kCacheLine = 64;  // Threads should not share one.
    bytes = (bytes + kCacheLine - 1) / kCacheLine * kCacheLine;
    const Word offset = header().used_bytes.fetch_add(bytes);
    if (offset + bytes > bytes_ && !widen(offset + bytes)) return 0;
    __builtin_memset(start_ + offset, 0, bytes);
    return static_cast<Offset>(offset);
  }

  // Makes a finished record the last of its list.
  template <typename Record>
  void publish(std::atomic<Offset>& last, Offset offset) const {
    Offset& previous = at<Record>(offset)->previous;
    previous = last.load();
    for (Offset seen = previous; !last.compare_exchange_weak(seen, offset);) previous = seen;
  }

  void count_left_out(Limit limit) const {
    header().calls_left_out[static_cast<std::size_t>(limit)].fetch_add(1);
  }

 private:
  // The threads of a process share one mapping of each size. Remapping needs no descriptor, which
  // the program may have closed.
  bool widen(std::size_t bytes) noexcept {
    static std::array<std::atomic<void*>, std::bit_width(kSharedBytes)> mappings{};
    if (bytes > kSharedBytes) return false;
    bytes = std::bit_ceil(bytes);
    std::atomic<void*>& mapping = mappings[std::countr_zero(bytes)];
    if (mapping == nullptr) {
      void* made = mremap(start_, 0, bytes, MREMAP_MAYMOVE);
      if (made == MAP_FAILED) return false;
      if (void* none = nullptr; !mapping.compare_exchange_strong(none, made)) munmap(made, bytes);
    }
    *this = {mapping, bytes};
    return true;
  }

  char* start_;
  std::size_t bytes_;
};

// Maps the first bytes of the memory that `variable` names. If that fails, it tells the user on
// stderr, because forge-stat cannot be told, and returns null.
void* map_shared_memory(const char* variable) noexcept;

}  // namespace forge_stat::markers
