#pragma once

// Two ways to sample every hit of an event on the calling thread. drain() empties the ring, and
// returns how many samples were in it.

#include <sys/mman.h>

#include <atomic>

#include "contestants.hpp"

namespace forge_stat {

inline constexpr int kRingPages = 64;

inline Setup sampling(NamedAttr event) {
  event.attr.sample_period = 1;
  event.attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_RAW;
  return Setup({event});
}

class BareSampler : public Bare {
 public:
  explicit BareSampler(const Setup& setup) : Bare(setup) {
    void* address = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, leader(), 0);
    if (address == MAP_FAILED) throw system_error("mmap", errno);
    page_ = static_cast<perf_event_mmap_page*>(address);
  }
  BareSampler(const BareSampler&) = delete;
  BareSampler& operator=(const BareSampler&) = delete;
  ~BareSampler() { munmap(page_, bytes_); }

  std::int64_t drain() {
    const char* ring = reinterpret_cast<const char*>(page_) + page_->data_offset;
    const auto head = std::atomic_ref(page_->data_head).load(std::memory_order_acquire);
    std::int64_t samples = 0;
    // Records are aligned to the size of their header, so a header never wraps.
    for (auto tail = page_->data_tail; tail != head;) {
      const auto* header =
          reinterpret_cast<const perf_event_header*>(ring + (tail & (page_->data_size - 1)));
      samples += header->type == PERF_RECORD_SAMPLE ? 1 : 0;
      tail += header->size;
    }
    std::atomic_ref(page_->data_tail).store(head, std::memory_order_release);
    return samples;
  }

 private:
  std::size_t bytes_ = static_cast<std::size_t>(getpagesize()) * (1 + kRingPages);
  perf_event_mmap_page* page_ = nullptr;
};

#ifdef FORGE_STAT_HAVE_LIBPERF
class LibperfSampler : public Libperf {
 public:
  explicit LibperfSampler(const Setup& setup) : Libperf(setup) {
    libperf_init(nullptr);  // Until then its page size is 0.
    if (perf_evlist__mmap(list(), kRingPages) < 0) throw system_error("perf_evlist__mmap", errno);
    ring_ = perf_evlist__next_mmap(list(), nullptr, false);
  }

  std::int64_t drain() {
    if (perf_mmap__read_init(ring_) < 0) return 0;
    std::int64_t samples = 0;
    while (const perf_event* record = perf_mmap__read_event(ring_)) {
      const auto* header = reinterpret_cast<const perf_event_header*>(record);
      samples += header->type == PERF_RECORD_SAMPLE ? 1 : 0;
      perf_mmap__consume(ring_);
    }
    perf_mmap__read_done(ring_);
    return samples;
  }

 private:
  perf_mmap* ring_ = nullptr;
};
#endif

}  // namespace forge_stat
