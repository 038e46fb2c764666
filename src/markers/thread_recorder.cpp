#include "markers/thread_recorder.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>

#include <cstring>
#include <utility>

#include "base/file.hpp"
#include "markers/caller_state.hpp"

// LeakSanitizer's, if the program has it.
// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl*, readability-identifier-naming)
extern "C" [[gnu::weak]] void __lsan_disable();
extern "C" [[gnu::weak]] void __lsan_enable();
// NOLINTEND(bugprone-reserved-identifier, cert-dcl*, readability-identifier-naming)

namespace forge_stat::markers {
namespace {

void subtract(const Word* after, const Word* before, std::vector<Word>& difference) {
  for (std::size_t word = 0; word < difference.size(); ++word)
    difference[word] = after[word] - before[word];
}

}  // namespace

// While it lives, other markers on this thread do nothing. LeakSanitizer ignores what is allocated
// meanwhile: it does not search the recorder's mapping for pointers, and would fail the program.
class ThreadRecorder::Busy {
 public:
  explicit Busy(ThreadRecorder& recorder) : state_(recorder.state_) {
    state_ = State::busy;
    if (__lsan_disable != nullptr) __lsan_disable();
  }
  Busy(const Busy&) = delete;
  Busy& operator=(const Busy&) = delete;
  ~Busy() {
    if (__lsan_enable != nullptr) __lsan_enable();
    state_ = State::ready;
  }

 private:
  State& state_;
  const CallerState caller_;
};

std::size_t ThreadRecorder::buffer_words(const Request& request) {
  return 5 * std::size_t{request.reading_words} +
         (kMaxDepth + 1) * (request.reading_words + request.total_words());
}

// All that the markers write is in memory that a fork does not copy. So the parent's next markers
// take no page faults, and a child knows that the recorder is not its own.
ThreadRecorder* ThreadRecorder::create(SharedMemory shared, const Region* open_at_fork) noexcept {
  const Request request = shared.header().request;
  const Offset thread = shared.allocate(sizeof(ThreadRecord) + request.groups * sizeof(int));
  if (thread == 0) return nullptr;
  const std::size_t bytes = sizeof(ThreadRecorder) + buffer_words(request) * sizeof(Word) +
                            ThreadCounters::storage_bytes(request);
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  madvise(memory, bytes, MADV_WIPEONFORK);
  return new (memory) ThreadRecorder(shared, thread, bytes, open_at_fork);
}

void ThreadRecorder::destroy(ThreadRecorder* recorder) noexcept {
  const std::size_t bytes = recorder->mapped_bytes_;
  recorder->note_thread_name();
  recorder->~ThreadRecorder();
  munmap(recorder, bytes);
}

ThreadRecorder::ThreadRecorder(SharedMemory shared, Offset thread, std::size_t mapped_bytes,
                               const Region* open_at_fork) noexcept
    : shared_(shared),
      thread_(thread),
      mapped_bytes_(mapped_bytes),
      reading_words_(shared.header().request.reading_words),
      total_words_(shared.header().request.total_words()),
      open_at_fork_(open_at_fork),
      counters_(shared, shared.at<ThreadRecord>(thread)->errors(),
                reinterpret_cast<Word*>(this + 1) + buffer_words(shared.header().request)) {
  auto* next = reinterpret_cast<Word*>(this + 1);
  const auto take = [&](std::size_t words) { return std::exchange(next, next + words); };
  now_ = take(reading_words_);
  pause_starts_ = {take(reading_words_), take(reading_words_)};
  pause_end_ = take(reading_words_);
  at_fork_ = take(reading_words_);
  for (Frame& frame : frames_) {
    frame.start = take(reading_words_);
    frame.cost = take(total_words_);
  }
  top_->region = &root_;
  slices_ = {&unused_slice_, shared.header().request.wants_slices ? 0U : 1U};
  counters_.learn_clock(now_, at_fork_);
  if (open_at_fork != nullptr) counters_.read_at_begin(at_fork_);
}

bool ThreadRecorder::finish_starting() noexcept {
  if (open_at_fork_ != nullptr) counters_.read_at_end(now_);
  try {
    const Busy busy(*this);
    root_.cost.inside = root_.cost.outside = std::vector<Word>(total_words_ - reading_words_);
    ThreadRecord& record = *shared_.at<ThreadRecord>(thread_);
    record.pid = getpid();
    record.tid = gettid();
    std::string process = read_file("/proc/self/comm").value_or("?\n");
    process.pop_back();
    process.copy(record.process_name.data(), record.process_name.size() - 1);
  } catch (const std::bad_alloc&) {
    state_ = State::starting;
    return false;
  }
  if (open_at_fork_ == nullptr) return true;

  // Calibration writes to `now_`. The root's reading is free, since it has no calls.
  Word* const first_marker = frames_.front().start;
  std::copy_n(now_, reading_words_, first_marker);
  inherit(*open_at_fork_);
  for (Frame* frame = &frames_[1]; frame <= top_; ++frame) {
    std::copy_n(at_fork_, reading_words_, frame->start);
    std::fill_n(frame->cost, total_words_, 0);
    // The call within it shares its first reading, and so will add only one of its two markers.
    for (std::size_t word = reading_words_; frame != top_ && word < total_words_; ++word)
      frame->cost[word] -= frame[1].region->cost.outside[word - reading_words_] / 2;
  }
  end_unplanned_pause(first_marker);
  return true;
}

// A thread often gets its name after it has started.
void ThreadRecorder::note_thread_name() const {
  prctl(PR_GET_NAME, shared_.at<ThreadRecord>(thread_)->thread_name.data());
}

void ThreadRecorder::finish_call() noexcept {
  const Frame& frame = *top_--;
  const Region& region = *frame.region;
  RegionRecord& record = *region.record;
  const std::size_t readings = reading_words_;
  const std::size_t words = total_words_;
  const Word calls = record.calls.load(std::memory_order_relaxed);
  const Word* before = record.totals_after(calls, words);
  Word* after = record.totals_after(calls + 1, words);
  const Word* now = now_;
  const Word* start = frame.start;
  const Word* cost = frame.cost;
  Word* parents = top_->cost;
  counters_.check(start, now);
  for (std::size_t word = 0; word < readings; ++word) {
    after[word] = before[word] + now[word] - start[word] - cost[word];
    parents[word] += cost[word];
  }
  const Word* inside = region.cost.inside.data();
  const Word* outside = region.cost.outside.data();
  for (std::size_t word = readings; word < words; ++word) {
    after[word] = before[word] + cost[word] + inside[word - readings];
    parents[word] += cost[word] + outside[word - readings];
  }
  add(record.calls, 1);
  add(record.open, -frame.own);
  frame.slice->from_ns = start[reading_word::kTime];
  frame.slice->to_ns = now[reading_word::kTime];
  frame.slice->region.store(region.offset, std::memory_order_release);
}

// Calibration runs this too, and it must then take the same steps outside the two readings.
ThreadRecorder::Region* ThreadRecorder::pause_to_prepare(const char* name) noexcept {
  if (const std::optional<Limit> limit = limit_reached_by(name)) {
    leave_out(name, *limit);
    return nullptr;
  }
  Word* start = pause_starts_[static_cast<std::size_t>(calibrating_)];
  counters_.read_at_begin(start);
  if (!calibrating_) prepare(name);
  end_pause(start);
  return prepared_;
}

[[gnu::noinline]] void ThreadRecorder::end_pause(const Word* start) noexcept {
  counters_.read_at_begin(pause_end_);
  for (std::size_t word = 0; word < reading_words_; ++word)
    top_->cost[word] += pause_end_[word] - start[word];
}

std::optional<Limit> ThreadRecorder::limit_reached_by(const char* name) noexcept {
  if (*place_of(name) != nullptr) return std::nullopt;
  if (top_ == &frames_.back()) return Limit::depth;
  if (*name == 0 || strnlen(name, kMaxNameBytes + 1) > kMaxNameBytes) return Limit::name;
  if (regions_known_ == kMaxRegionsPerThread) return Limit::regions;
  if (out_of_memory_) return Limit::memory;
  return std::nullopt;
}

// Leaves the region in `prepared_`, with room for its slice.
[[gnu::noinline]] void ThreadRecorder::prepare(const char* name) noexcept {
  const Busy busy(*this);
  try {
    Region** place = place_of(name);
    const bool is_new = *place == nullptr;
    prepared_ = is_new ? &add_region(name) : *place;
    // This call takes more steps than later ones will, and calibrating before any change repeats
    // those steps.
    const CallCost this_call = calibrate(*prepared_, name);
    *place = prepared_;
    if (slices_.left == 0) add_slice_block();
    if (is_new) {
      ++regions_known_;
      prepared_->cost = calibrate(*prepared_, name);
    }
    for (std::size_t word = 0; word < this_call.outside.size(); ++word)
      top_->cost[reading_words_ + word] += this_call.outside[word] - prepared_->cost.outside[word];
  } catch (const std::bad_alloc&) {
    out_of_memory_ = true;
    prepared_ = nullptr;
    shared_.count_left_out(Limit::memory);
  }
}

ThreadRecorder::Region& ThreadRecorder::add_region(const char* name) {
  note_thread_name();
  const Offset offset = add_record(name, top_->region->offset);
  return regions_.emplace_back(
      Region{top_->region, name, nullptr, offset, shared_.at<RegionRecord>(offset), root_.cost});
}

Offset ThreadRecorder::add_record(std::string_view name, Offset parent) {
  const Offset offset = shared_.allocate(RegionRecord::bytes(total_words_, name.size()));
  if (offset == 0) throw std::bad_alloc();
  RegionRecord& record = *shared_.at<RegionRecord>(offset);
  record.thread = thread_;
  record.parent = parent;
  record.name_bytes = static_cast<std::uint32_t>(name.copy(record.name(total_words_), name.size()));
  shared_.publish<RegionRecord>(shared_.header().last_region, offset);
  return offset;
}

void ThreadRecorder::add_slice_block() {
  constexpr std::size_t kLargestBlock = 4096;
  const std::size_t size = next_block_size_;
  next_block_size_ = std::min(2 * size, kLargestBlock);
  // One more, which calibration writes to when the block is full.
  const Offset offset = shared_.header().slices_reserved.fetch_add(size) < kMaxSlices
                            ? shared_.allocate(sizeof(SliceBlock) + (size + 1) * sizeof(Slice))
                            : 0;
  if (offset == 0) {
    slices_ = {&unused_slice_, 1};
    return;
  }
  SliceBlock& block = *shared_.at<SliceBlock>(offset);
  block.size = static_cast<std::uint32_t>(size);
  shared_.publish<SliceBlock>(shared_.header().last_slices, offset);
  slices_ = {block.slices(), size, 1};
}

// Makes some empty calls of the region, which leave no trace.
CallCost ThreadRecorder::calibrate(Region& region, const char* name) {
  Calibration calibration(reading_words_);
  std::vector<Word> scratch(RegionRecord::bytes(total_words_, 0) / sizeof(Word));
  std::vector<Word> before(reading_words_);
  std::vector<Word> after(reading_words_);
  const std::vector<Word> parents_cost(top_->cost, top_->cost + total_words_);
  const SliceCursor slices = slices_;
  auto* record = new (scratch.data()) RegionRecord{};
  RegionRecord* const own_record = std::exchange(region.record, record);
  const Offset own_offset = std::exchange(region.offset, 0);

  calibrating_ = true;
  state_ = State::ready;
  for (Calibration::Round& round : calibration.rounds()) {
    std::fill_n(top_->cost, total_words_, 0);
    read_around_call(counters_, before.data(), after.data(), name);
    slices_ = slices;
    subtract(after.data(), before.data(), round.around_call);
    subtract(round.around_call.data(), top_->cost, round.around_call);
    subtract(record->totals_after(record->calls, total_words_),
             record->totals_after(record->calls - 1, total_words_), round.inside);
    read_around_nothing(counters_, before.data(), after.data());
    subtract(after.data(), before.data(), round.around_nothing);
  }
  state_ = State::busy;
  calibrating_ = false;

  region.record = own_record;
  region.offset = own_offset;
  std::ranges::copy(parents_cost, top_->cost);
  const Request& request = shared_.header().request;
  return calibration.cost({shared_.at<const Term>(request.terms), request.term_count},
                          request.rows);
}

void ThreadRecorder::leave_out(const char* name, Limit limit) noexcept {
  const Busy busy(*this);
  shared_.count_left_out(limit);
  try {
    ++left_out_[hash_of(name)];
  } catch (const std::bad_alloc&) {
    out_of_memory_ = true;
  }
}

bool ThreadRecorder::ends_call_left_out(const char* name) noexcept {
  const auto found = left_out_.find(hash_of(name));
  if (found == left_out_.end()) return false;
  const Busy busy(*this);
  if (--found->second == 0) left_out_.erase(found);
  return true;
}

// The name is not the innermost region's. If an outer one has it, those within were never ended.
bool ThreadRecorder::find_open_call(const char* name) noexcept {
  Frame* open = top_;
  while (open != frames_.data() && !is_named(*open->region, name)) --open;
  if (open == frames_.data()) {
    count_stray_end(name);
    return false;
  }
  for (; top_ != open; --top_) {
    const std::vector<Word>& both_markers = top_->region->cost.outside;
    for (std::size_t word = 0; word < total_words_; ++word) {
      top_[-1].cost[word] += top_->cost[word];
      if (word >= reading_words_) top_[-1].cost[word] += both_markers[word - reading_words_] / 2;
    }
  }
  const Busy busy(*this);
  left_out_.clear();
  return true;
}

void ThreadRecorder::count_stray_end(const char* name) noexcept {
  try {
    const Busy busy(*this);
    const std::string_view known(name, strnlen(name, kMaxNameBytes));
    auto stray = strays_.find(known);
    if (stray == strays_.end() && strays_.size() < kMaxRegionsPerThread)
      stray = strays_.emplace(known, shared_.at<RegionRecord>(add_record(known, 0))).first;
    if (stray != strays_.end()) add(stray->second->stray_ends, 1);
  } catch (const std::bad_alloc&) {
    shared_.count_left_out(Limit::memory);
  }
  end_unplanned_pause(now_);
}

// No calibration has covered its two readings, but they stand to each other as those of an empty
// call do if the first was taken with read_at_end().
void ThreadRecorder::end_unplanned_pause(const Word* start) noexcept {
  end_pause(start);
  const std::vector<Word>& readings_cost = top_->region->cost.inside;
  for (std::size_t word = 0; word < readings_cost.size(); ++word)
    top_->cost[reading_words_ + word] += readings_cost[word];
}

void ThreadRecorder::inherit(const Region& innermost) noexcept {
  if (innermost.parent == nullptr) return;
  inherit(*innermost.parent);
  const Frame* outer = top_;
  begin(innermost.name.c_str());
  if (top_ != outer) add(top_->region->record->open, -std::exchange(top_->own, 0));
}

}  // namespace forge_stat::markers
