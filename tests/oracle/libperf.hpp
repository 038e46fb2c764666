#pragma once

#include <linux/perf_event.h>

// Its headers do not say that they are C.
extern "C" {
#include <perf/core.h>
#include <perf/cpumap.h>
#include <perf/evlist.h>
#include <perf/evsel.h>
#include <perf/mmap.h>
#include <perf/threadmap.h>
}

#include <cstdint>
#include <memory>
#include <vector>

#include "base/error.hpp"

namespace forge_stat {

template <auto kRelease>
struct ReleaseWith {
  void operator()(auto* object) const { kRelease(object); }
};

using LibperfCpus = std::unique_ptr<perf_cpu_map, ReleaseWith<perf_cpu_map__put>>;

// Events on one thread, through libperf's public API alone. They begin stopped.
class LibperfEvents {
 public:
  LibperfEvents(const std::vector<perf_event_attr>& attrs, bool grouped, pid_t thread = 0) {
    for (perf_event_attr attr : attrs) {
      const bool leads = !grouped || events_.empty();
      attr.disabled = leads;
      // With PERF_FORMAT_GROUP, libperf would return the leader's value and drop the others.
      attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
      events_.push_back(perf_evsel__new(&attr));
      perf_evlist__add(list_.get(), events_.back());
      if (leads) leaders_.push_back(events_.back());
    }
    counts_.resize(events_.size());
    if (grouped) perf_evlist__set_leader(list_.get());

    const LibperfCpus any_cpu(perf_cpu_map__new_any_cpu());
    perf_thread_map* threads = perf_thread_map__new_array(1, &thread);
    perf_evlist__set_maps(list_.get(), any_cpu.get(), threads);
    perf_thread_map__put(threads);
    const int result = perf_evlist__open(list_.get());
    if (result < 0) throw system_error("perf_evlist__open", -result);
  }

  void start() {
    for (perf_evsel* leader : leaders_) perf_evsel__enable(leader);
  }

  void stop() {
    for (perf_evsel* leader : leaders_) perf_evsel__disable(leader);
  }

  const std::vector<perf_counts_values>& read() {
    for (std::size_t event = 0; event < events_.size(); ++event) {
      const int result = perf_evsel__read(events_[event], 0, 0, &counts_[event]);
      if (result < 0) throw system_error("perf_evsel__read", -result);
    }
    return counts_;
  }

  [[nodiscard]] perf_evlist* list() const { return list_.get(); }

 private:
  // perf_evlist__delete() neither closes nor frees the events.
  static void release(perf_evlist* list) {
    perf_evlist__munmap(list);
    perf_evlist__close(list);
    while (perf_evsel* event = perf_evlist__next(list, nullptr)) {
      perf_evlist__remove(list, event);
      perf_evsel__delete(event);
    }
    perf_evlist__delete(list);
  }

  std::unique_ptr<perf_evlist, ReleaseWith<release>> list_{perf_evlist__new()};
  std::vector<perf_evsel*> events_;
  std::vector<perf_evsel*> leaders_;
  std::vector<perf_counts_values> counts_;
};

}  // namespace forge_stat
