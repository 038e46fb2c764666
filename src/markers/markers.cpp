// The two markers, and each thread's recorder from its first marker to its exit.

#include <cstdlib>

#include "forge_stat/forge_stat.h"
#include "markers/caller_state.hpp"
#include "markers/thread_recorder.hpp"

namespace forge_stat::markers {
namespace {

struct ThisThread {
  ThreadRecorder* recorder;
  bool changing;  // Making or destroying a recorder calls functions that may have markers too.
  const ThreadRecorder::Region* open_at_fork;
};

void* shared_start = nullptr;  // Null unless forge-stat asked for regions.
pthread_key_t at_thread_exit;
constinit thread_local ThisThread this_thread{};

SharedMemory shared_memory() { return {shared_start, SharedMemory::kFirstBytes}; }

// A child's copy of its parent's recorder is as good as none.
ThreadRecorder* own_recorder() {
  ThreadRecorder* recorder = this_thread.recorder;
  return recorder != nullptr && recorder->state() != ThreadRecorder::State::forked ? recorder
                                                                                   : nullptr;
}

void create_recorder(const ThreadRecorder::Region* open_at_fork) {
  const CallerState caller;
  this_thread = {.changing = true};
  this_thread = {.recorder = ThreadRecorder::create(shared_memory(), open_at_fork)};
}

[[gnu::cold, gnu::noinline]] ThreadRecorder* start_recorder() noexcept {
  if (this_thread.changing) return nullptr;
  if (own_recorder() == nullptr) create_recorder(nullptr);
  ThreadRecorder* recorder = own_recorder();
  if (recorder != nullptr && recorder->state() == ThreadRecorder::State::busy) return nullptr;
  if (recorder == nullptr || !recorder->finish_starting()) {
    shared_memory().count_left_out(Limit::memory);
    return nullptr;
  }
  pthread_setspecific(at_thread_exit, &this_thread);
  return recorder;
}

[[gnu::always_inline]] inline ThreadRecorder* ready_recorder() noexcept {
  ThreadRecorder* recorder = this_thread.recorder;
  if (recorder != nullptr && recorder->state() == ThreadRecorder::State::ready) [[likely]]
    return recorder;
  return start_recorder();
}

// Apart from the markers, so that those save no registers when they have nothing to do.
[[gnu::noinline]] void begin_region(const char* name) noexcept {
  if (ThreadRecorder* recorder = ready_recorder()) recorder->begin(name);
}

[[gnu::noinline]] void end_region(const char* name) noexcept {
  if (ThreadRecorder* recorder = ready_recorder()) recorder->end(name);
}

void stop_recorder(void* /*unused*/) {
  ThreadRecorder* recorder = own_recorder();
  if (recorder == nullptr) return;
  const CallerState caller;
  this_thread = {.changing = true};
  ThreadRecorder::destroy(recorder);
  this_thread.changing = false;
}

void before_fork() {
  const ThreadRecorder* recorder = own_recorder();
  this_thread.open_at_fork = recorder != nullptr ? recorder->innermost() : nullptr;
}

// The child keeps the descriptors of the parent's threads until it execs or exits.
void in_forked_child() {
  this_thread.recorder = nullptr;
  if (this_thread.open_at_fork != nullptr) create_recorder(this_thread.open_at_fork);
}

// As the library is loaded, which is before the program can close descriptors or drop privilege.
[[gnu::constructor]] void connect() {
  const char* variable = secure_getenv(kVariable);
  if (variable == nullptr || *variable == 0) return;
  const CallerState caller;
  void* start = map_shared_memory(variable);
  if (start == nullptr) return;
  if (pthread_key_create(&at_thread_exit, stop_recorder) != 0 ||
      pthread_atfork(before_fork, nullptr, in_forked_child) != 0)
    return SharedMemory(start, SharedMemory::kFirstBytes).count_left_out(Limit::memory);
  shared_start = start;
}

}  // namespace
}  // namespace forge_stat::markers

void forge_stat_region_begin(const char* name) {
  using namespace forge_stat::markers;
  if (shared_start != nullptr && name != nullptr) [[unlikely]]
    begin_region(name);
}

void forge_stat_region_end(const char* name) {
  using namespace forge_stat::markers;
  if (shared_start != nullptr && name != nullptr) [[unlikely]]
    end_region(name);
}
