#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "base/perf_abi.hpp"

// The memory that `forge-stat --regions` shares with a program's markers. forge-stat writes what to
// count at its start. Each thread then appends records that only it writes to, so they outlast the
// thread, its process and a crash.
namespace forge_stat::markers {

// Holds "PID:FD:INODE": forge-stat's process, its descriptor of the memory, and that file's inode.
inline constexpr const char* kVariable = "FORGE_STAT_REGIONS";
// Raise it with any change to this file.
inline constexpr std::uint64_t kLayoutVersion = 1;

inline constexpr std::size_t kSharedBytes = std::size_t{256} << 20;
inline constexpr std::size_t kMaxDepth = 64;
inline constexpr std::size_t kMaxNameBytes = 255;
inline constexpr std::size_t kMaxRegionsPerThread = 4096;
inline constexpr std::uint64_t kMaxSlices = 1'000'000;

using Offset = std::uint32_t;  // From the start of the memory. 0 is "none".
using Word = std::uint64_t;

// A reading starts with these. The records of count/counter_set.hpp follow.
namespace reading_word {
inline constexpr std::uint32_t kTime = 0;
inline constexpr std::uint32_t kUserTime = 1;
inline constexpr std::uint32_t kSystemTime = 2;
inline constexpr std::uint32_t kSwitches = 3;
inline constexpr std::uint32_t kKernel = 4;
}  // namespace reading_word

// What the markers themselves added to one row of counts.
namespace cost_word {
inline constexpr std::size_t kExact = 0;
inline constexpr std::size_t kEstimated = 1;
inline constexpr std::size_t kUnknown = 2;  // Not 0 if it could not be measured for some call.
inline constexpr std::size_t kWords = 3;
}  // namespace cost_word

// One call of perf_event_open. A member follows its leader.
struct EventToOpen {
  perf_event_attr attr;
  Offset filter;
  std::uint32_t into;   // For a leader, where read() puts the group in a reading. Otherwise 0.
  std::uint32_t words;  // How many that read() gives.
};

// A row's count is the sum of its terms.
struct Term {
  static constexpr std::uint32_t kAlwaysRuns = UINT32_MAX;

  std::uint32_t row;
  std::uint32_t value;    // Its word in a reading.
  std::uint32_t running;  // That of its group's running time.
  bool may_be_exact;      // The markers add the same to it every time, unless shown otherwise.
};

// What each thread counts.
struct Request {
  Offset events;
  std::uint32_t event_count;
  Offset terms;
  std::uint32_t term_count;
  std::uint32_t groups;
  std::uint32_t rows;
  std::uint32_t reading_words;
  bool wants_time;
  bool wants_usage;
  bool wants_slices;

  // A region's totals are the sums of its readings' differences, and then each row's cost.
  [[nodiscard]] std::size_t total_words() const { return reading_words + cost_word::kWords * rows; }
};

// Why a call was left out.
enum class Limit : std::uint8_t { depth, name, regions, memory };
inline constexpr std::size_t kLimits = 4;

struct Header {
  // These two keep their place in every version.
  Word version;
  std::atomic<Word> processes_of_other_versions;

  Request request;
  std::atomic<Word> used_bytes;
  std::atomic<Offset> last_region;
  std::atomic<Offset> last_slices;
  std::atomic<Word> slices_reserved;
  std::array<std::atomic<Word>, kLimits> calls_left_out;
};

// An int follows for each group: the errno with which it failed on this thread, or 0.
struct ThreadRecord {
  // In place of an errno.
  static constexpr int kLostItsCounters = -1;  // It is pinned.
  static constexpr int kSwitchedOff = -2;

  std::int32_t pid;
  std::int32_t tid;
  std::array<char, 16> process_name;
  std::array<char, 16> thread_name;

  [[nodiscard]] int* errors() { return reinterpret_cast<int*>(this + 1); }
};

// One region of one thread. Two copies of its totals follow, and then its name.
struct RegionRecord {
  Offset previous;
  Offset thread;
  Offset parent;
  std::uint32_t name_bytes;
  std::atomic<Word> calls;  // Those that have ended.
  std::atomic<Word> open;
  std::atomic<Word> stray_ends;

  // A call writes the copy that is not in use, and then counts itself. So a thread that is killed
  // half-way leaves the totals of its earlier calls whole.
  [[nodiscard]] Word* totals_after(Word call, std::size_t words) {
    return reinterpret_cast<Word*>(this + 1) + (call & 1) * words;
  }
  [[nodiscard]] char* name(std::size_t words) {
    return reinterpret_cast<char*>(totals_after(1, words) + words);
  }
  static constexpr std::size_t bytes(std::size_t words, std::size_t name_bytes) {
    return sizeof(RegionRecord) + 2 * words * sizeof(Word) + name_bytes;
  }
};

// One call, for a timeline. Its region is written last.
struct Slice {
  Word from_ns;
  Word to_ns;
  std::atomic<Offset> region;
};

// Its slices follow.
struct SliceBlock {
  Offset previous;
  std::uint32_t size;

  [[nodiscard]] Slice* slices() { return reinterpret_cast<Slice*>(this + 1); }
};

}  // namespace forge_stat::markers
