// The two markers, and each thread's recorder from its first marker to its exit.

#include <cstdlib>
#include <utility>

#include "forge_stat/forge_stat.h"
#include "markers/caller_state.hpp"
#include "markers/thread_recorder.hpp"

namespace forge_stat::markers {
namespace {

struct ThisThread {
  ThreadRecorder* recorder;
  bool starting;
  const ThreadRecorder::Region* open_at_fork;
};

void* shared_start = nullptr;  // Null unless forge-stat asked for regions.
pthread_key_t at_thread_exit;
constinit thread_local ThisThread this_thread{};

[[gnu::cold, gnu::noinline]] ThreadRecorder* start_recorder() noexcept {
  ThisThread& self = this_thread;
  const bool busy =
      self.recorder != nullptr && self.recorder->state() == ThreadRecorder::State::busy;
  if (busy || std::exchange(self.starting, true)) return nullptr;
  const CallerState caller;
  const SharedMemory shared(shared_start);
  self.recorder = nullptr;
  ThreadRecorder* created = ThreadRecorder::create(shared);
  pthread_setspecific(at_thread_exit, created);
  if (created == nullptr) shared.count_left_out(Limit::memory);
  self.starting = false;
  return self.recorder = created;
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

void stop_recorder(void* value) {
  auto* recorder = static_cast<ThreadRecorder*>(value);
  if (recorder->state() == ThreadRecorder::State::forked) return;
  const CallerState caller;
  this_thread = {.starting = true};
  ThreadRecorder::destroy(recorder);
  this_thread.starting = false;
}

void before_fork() {
  const ThreadRecorder* recorder = this_thread.recorder;
  const bool ready = recorder != nullptr && recorder->state() == ThreadRecorder::State::ready;
  this_thread.open_at_fork = ready ? recorder->innermost() : nullptr;
}

// The child keeps the descriptors of the parent's threads until it execs or exits.
void in_forked_child() {
  const ThreadRecorder::Region* open = this_thread.open_at_fork;
  this_thread = {};
  pthread_setspecific(at_thread_exit, nullptr);
  if (open == nullptr || open->parent == nullptr) return;
  if (ThreadRecorder* recorder = start_recorder()) recorder->inherit(*open);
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
    return SharedMemory(start).count_left_out(Limit::memory);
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
