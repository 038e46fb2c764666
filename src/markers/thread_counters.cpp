#include "markers/thread_counters.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <span>

#include "kernel/kernel.hpp"

namespace forge_stat::markers {
namespace {

// The program keeps the low numbers. It then never runs out because of us, and if it closes every
// descriptor, it is unlikely to open a file of its own where we would read.
int move_out_of_the_way(int fd) {
  constexpr rlim_t kFirstOfOurs = 256;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const auto first = static_cast<int>(std::min(kFirstOfOurs, limit.rlim_cur / 2));
  const auto last = static_cast<int>(std::min<rlim_t>(limit.rlim_cur / 4 * 3, INT32_MAX));
  if (fd < first) {
    const int moved = fcntl(fd, F_DUPFD_CLOEXEC, first);
    close(fd);
    fd = moved;
  }
  if (fd >= last) close(fd);
  return fd >= 0 && fd < last ? fd : -EMFILE;
}

std::uint64_t event_id(int fd) {
  std::uint64_t id = 0;
  return ioctl(fd, PERF_EVENT_IOC_ID, &id) == 0 ? id : 0;
}

}  // namespace

ThreadCounters::ThreadCounters(const SharedMemory& shared, int* errors)
    : wants_time_(shared.header().request.wants_time),
      wants_usage_(shared.header().request.wants_usage) {
  const Request& request = shared.header().request;
  descriptors_.reserve(request.event_count);
  for (const EventToOpen& event :
       std::span(shared.at<const EventToOpen>(request.events), request.event_count)) {
    const bool leads = event.into != 0;
    if (leads) {
      groups_.push_back(
          {-1, event.into, static_cast<long>(event.words * sizeof(Word)), errors + groups_.size()});
    }
    Group& group = groups_.back();
    if (*group.error != 0) continue;
    const int fd = open(event, event.filter != 0 ? shared.at<const char>(event.filter) : nullptr,
                        static_cast<int>(group.leader));
    if (fd < 0) give_up(group, fd);
    if (fd >= 0 && leads) group.leader = fd;
  }
  for (Group& group : groups_) {
    if (group.leader < 0) continue;
    const auto leader = static_cast<int>(group.leader);
    if (const int error = kernel::linux_kernel().control(leader, kernel::Control::enable))
      give_up(group, error);
  }
}

// Members go before their leader. The program may have closed a descriptor, and used its number.
ThreadCounters::~ThreadCounters() {
  for (auto each = descriptors_.rbegin(); each != descriptors_.rend(); ++each) {
    if (event_id(each->fd) == each->id) close(each->fd);
  }
}

int ThreadCounters::open(const EventToOpen& event, const char* filter, int leader) {
  kernel::Kernel& kernel = kernel::linux_kernel();
  int fd = kernel.open(event.attr, {}, leader);
  if (fd >= 0) fd = move_out_of_the_way(fd);
  if (fd < 0) return fd;
  descriptors_.push_back({fd, event_id(fd)});
  const int error = filter != nullptr ? kernel.set_filter(fd, filter) : 0;
  return error != 0 ? error : fd;
}

void ThreadCounters::read_usage(Word* reading) noexcept {
  const kernel::Usage usage = kernel::Usage::of_calling_thread();
  reading[reading_word::kUserTime] = usage.user_ns;
  reading[reading_word::kSystemTime] = usage.system_ns;
  reading[reading_word::kSwitches] = usage.switches;
}

[[gnu::cold]] void ThreadCounters::give_up(Group& group, long result) noexcept {
  group.leader = -1;
  *group.error = result < 0    ? static_cast<int>(-result)
                 : result == 0 ? ThreadRecord::kLostItsCounters
                               : EBADF;
}

}  // namespace forge_stat::markers
