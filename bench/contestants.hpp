#pragma once

// Three ways to count the same events on the calling thread, each with start(), stop() and read().

#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <forge_stat/forge_stat.hpp>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "base/fd.hpp"
#include "oracle/named_attr.hpp"

#ifdef FORGE_STAT_HAVE_LIBPERF
#include "oracle/libperf.hpp"
#endif

namespace forge_stat {

// Everything is worked out beforehand, so that opening is charged only for opening.
struct Setup {
  explicit Setup(const NamedAttrs& events, bool as_group = true)
      : text(text_of(events, as_group)), attrs(attrs_of(events)), grouped(as_group) {}

  std::string text;
  std::vector<perf_event_attr> attrs;
  bool grouped;
};

// The least that the kernel needs: one system call for each group.
class Bare {
 public:
  explicit Bare(const Setup& setup) : record_(3 + setup.attrs.size()) {
    for (perf_event_attr attr : setup.attrs) {
      const bool leads = !setup.grouped || fds_.empty();
      attr.disabled = leads;
      attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
      if (setup.grouped && setup.attrs.size() > 1) attr.read_format |= PERF_FORMAT_GROUP;
      const long fd =
          syscall(SYS_perf_event_open, &attr, 0, -1, leads ? -1 : leader(), PERF_FLAG_FD_CLOEXEC);
      if (fd < 0) throw system_error("perf_event_open", errno);
      fds_.emplace_back(static_cast<int>(fd));
      if (leads) leaders_.push_back(fds_.back().get());
    }
  }

  void start() const {
    for (const int fd : leaders_) ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
  }

  void stop() const {
    for (const int fd : leaders_) ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
  }

  // In line, as a careful caller's own loop would have it.
  [[gnu::always_inline]] const std::vector<std::uint64_t>& read() {
    for (const int fd : leaders_) {
      if (::read(fd, record_.data(), record_.size() * sizeof(std::uint64_t)) <= 0) [[unlikely]] {
        throw system_error("read", errno);
      }
    }
    return record_;
  }

  [[nodiscard]] int leader() const { return leaders_.front(); }

 private:
  std::vector<Fd> fds_;
  std::vector<int> leaders_;
  std::vector<std::uint64_t> record_;
};

// Counters would give an event that it cannot open a status, and then be fast for the wrong reason.
inline void require_counted(const Results& results) {
  for (const forge_stat::Count& count : results) {
    if (!count.value) throw Error(std::string(count.name) + ": " + std::string(count.reason));
  }
}

struct Ours : Counters {
  explicit Ours(const Setup& setup, const Options& options = {})
      : Counters(setup.text, forge_stat::Target::calling_thread(), options) {}
};

#ifdef FORGE_STAT_HAVE_LIBPERF
struct Libperf : LibperfEvents {
  explicit Libperf(const Setup& setup) : LibperfEvents(setup.attrs, setup.grouped) {}
};
#endif

// Adds user_time, system_time and duration_time. The peers have none, so they make the two calls
// that their users would.
template <typename Peer>
class WithToolEvents {
 public:
  explicit WithToolEvents(const Setup& setup) : peer_(setup) {}

  void start() {
    read_clocks();
    peer_.start();
  }

  void stop() {
    peer_.stop();
    read_clocks();
  }

  const auto& read() {
    read_clocks();
    return peer_.read();
  }

 private:
  void read_clocks() {
    getrusage(RUSAGE_THREAD, &usage_);
    now_ns_ = monotonic_ns();
  }

  Peer peer_;
  rusage usage_{};
  std::uint64_t now_ns_ = 0;
};

template <>
class WithToolEvents<Ours> : public Counters {
 public:
  explicit WithToolEvents(const Setup& group)
      : Counters("{user_time,system_time,duration_time," + group.text.substr(1)) {}
};

}  // namespace forge_stat
