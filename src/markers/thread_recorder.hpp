#pragma once

#include <array>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "markers/calibration.hpp"
#include "markers/thread_counters.hpp"

namespace forge_stat::markers {

// Counts the regions of one thread, and adds each call that ends to the shared memory.
//
// The markers' own work reaches a region's counts in two ways. Rare work, such as setting up a new
// region, is a pause: it is measured with two more readings, and left out. The usual work runs the
// same instructions each time for a given region, so it is calibrated once, in that pause.
class ThreadRecorder {
 public:
  // A region under one parent. The markers only read it, so it costs no page fault after a fork.
  struct Region {
    const Region* parent = nullptr;
    std::string name;
    Region* next_in_bucket = nullptr;
    Offset offset = 0;
    RegionRecord* record = nullptr;
    CallCost cost;
  };

  enum class State : std::uint8_t {
    forked,  // This is a child's copy, which the kernel has zeroed.
    ready,
    starting,  // It has its counters, and has allocated nothing yet.
    busy,      // It may be allocating, and the allocator may have markers too.
  };

  // Null if there is no memory for it. It does not use the allocator, which may be locked in a
  // child that has just been forked. `open_at_fork` is the innermost region of that child's parent,
  // or null.
  static ThreadRecorder* create(SharedMemory shared, const Region* open_at_fork) noexcept;
  // At the first marker. The regions that were open at the fork are begun again, as calls that date
  // from then and need not be ended. False if there is no memory.
  bool finish_starting() noexcept;
  static void destroy(ThreadRecorder* recorder) noexcept;

  [[nodiscard]] State state() const { return state_; }
  // Null if none is open.
  [[nodiscard]] const Region* innermost() const {
    return state_ == State::starting ? open_at_fork_
           : top_->region != &root_  ? top_->region
                                     : nullptr;
  }

  [[gnu::always_inline]] void begin(const char* name) noexcept {
    Region* region = *place_of(name);
    if (region == nullptr || slices_.left == 0) [[unlikely]] {
      region = pause_to_prepare(name);
      if (region == nullptr) return;
    }
    Frame& frame = *++top_;
    frame.region = region;
    frame.own = 1;
    frame.slice = slices_.next;
    slices_.next += slices_.step;
    slices_.left -= slices_.step;
    add(region->record->open, 1);
    std::fill_n(frame.cost, total_words_, 0);
    counters_.read_at_begin(frame.start);
  }

  [[gnu::always_inline]] void end(const char* name) noexcept {
    if (!left_out_.empty() && ends_call_left_out(name)) [[unlikely]]
      return;
    counters_.read_at_end(now_);
    if (top_ == frames_.data() || !is_named(*top_->region, name)) [[unlikely]] {
      if (!find_open_call(name)) return;
    }
    finish_call();
  }

 private:
  // A call that is open.
  struct Frame {
    const Region* region = nullptr;
    Word own = 0;  // 0 if it was inherited.
    Slice* slice = nullptr;
    Word* start = nullptr;  // A reading.
    Word* cost = nullptr;   // The pauses and the markers within it, laid out as totals are.
  };
  struct SliceCursor {
    Slice* next = nullptr;
    std::size_t left = 0;
    std::size_t step = 0;  // 0 while none are kept.
  };
  class Busy;

  static constexpr std::size_t kBuckets = 512;

  ThreadRecorder(SharedMemory shared, Offset thread, std::size_t mapped_bytes,
                 const Region* open_at_fork) noexcept;
  static std::size_t buffer_words(const Request& request);

  // Only this thread writes the word, so it needs no atomic addition.
  static void add(std::atomic<Word>& word, Word amount) noexcept {
    word.store(word.load(std::memory_order_relaxed) + amount, std::memory_order_release);
  }

  // These two take a byte at a time. The C library's steps would depend on the name's address.
  static bool is_named(const Region& region, const char* name) noexcept {
    for (const char* own = region.name.c_str(); *own == *name; ++own, ++name) {
      if (*own == 0) return true;
    }
    return false;
  }
  static std::size_t hash_of(const char* name) noexcept {
    std::size_t hash = 0;
    for (; *name != 0; ++name) hash = hash * 31 + static_cast<unsigned char>(*name);
    return hash;
  }

  // A new region goes last in its bucket, so that finding an older one takes the same steps.
  Region** place_of(const char* name) noexcept {
    const Region* parent = top_->region;
    Region** place = &buckets_[(hash_of(name) + parent->offset / 64) % kBuckets];
    while (*place != nullptr && ((*place)->parent != parent || !is_named(**place, name)))
      place = &(*place)->next_in_bucket;
    return place;
  }

  void inherit(const Region& innermost) noexcept;
  void finish_call() noexcept;
  Region* pause_to_prepare(const char* name) noexcept;
  void end_pause(const Word* start) noexcept;
  void end_unplanned_pause(const Word* start) noexcept;
  void prepare(const char* name) noexcept;
  Region& add_region(const char* name);
  Offset add_record(std::string_view name, Offset parent);
  void add_slice_block();
  CallCost calibrate(Region& region, const char* name);
  [[nodiscard]] std::optional<Limit> limit_reached_by(const char* name) noexcept;
  void leave_out(const char* name, Limit limit) noexcept;
  bool ends_call_left_out(const char* name) noexcept;
  bool find_open_call(const char* name) noexcept;
  void count_stray_end(const char* name) noexcept;
  void note_thread_name() const;

  State state_ = State::starting;
  bool calibrating_ = false;
  bool out_of_memory_ = false;
  SharedMemory shared_;
  const Offset thread_;
  const std::size_t mapped_bytes_;
  const std::size_t reading_words_;
  const std::size_t total_words_;
  const Region* const open_at_fork_;
  ThreadCounters counters_;

  std::array<Frame, kMaxDepth + 1> frames_;  // The first is the root's.
  Frame* top_ = frames_.data();
  Word* now_ = nullptr;
  std::array<Word*, 2> pause_starts_{};  // The second is for a pause while calibrating.
  Word* pause_end_ = nullptr;
  Word* at_fork_ = nullptr;
  Region* prepared_ = nullptr;

  Region root_;
  std::list<Region> regions_;
  std::size_t regions_known_ = 0;  // Those in the buckets.
  std::array<Region*, kBuckets> buckets_{};
  std::map<std::string, RegionRecord*, std::less<>> strays_;
  std::map<std::size_t, Word> left_out_;  // How many such calls are open, by the hash of the name.
  SliceCursor slices_;
  std::size_t next_block_size_ = 32;
  Slice unused_slice_{};
};

}  // namespace forge_stat::markers
