#pragma once

#include "markers/layout.hpp"

namespace forge_stat::markers {

// One process's view of the shared memory.
class SharedMemory {
 public:
  explicit SharedMemory(void* start) : start_(static_cast<char*>(start)) {}

  [[nodiscard]] Header& header() const { return *at<Header>(0); }
  template <typename Record>
  [[nodiscard]] Record* at(Offset offset) const {
    return reinterpret_cast<Record*>(start_ + offset);
  }

  // Zeroed bytes whose pages have been touched, or 0 if there is no room.
  [[nodiscard]] Offset allocate(std::size_t bytes) const {
    constexpr std::size_t kCacheLine = 64;  // Threads should not share one.
    bytes = (bytes + kCacheLine - 1) / kCacheLine * kCacheLine;
    const Word offset = header().used_bytes.fetch_add(bytes);
    if (offset + bytes > kSharedBytes) return 0;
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
  char* start_;
};

// Maps the memory that `variable` names. If that fails, it tells the user on stderr, because
// forge-stat cannot be told, and returns null.
void* map_shared_memory(const char* variable) noexcept;

}  // namespace forge_stat::markers
