#include "markers/thread_counters.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <array>
#include <atomic>

#include "kernel/kernel.hpp"
#include "markers/caller_state.hpp"

namespace forge_stat::markers {
namespace {

// The program keeps the low numbers. It then never runs out because of us, and if it closes every
// descriptor, it is unlikely to open a file of its own where we would read. So ours go as high as
// is cheap, and lower only when there is no room there.
int move_out_of_the_way(int fd) {
  constexpr int kHighEnough = 256;
  constexpr rlim_t kLargestTable = 4096;
  if (fd >= kHighEnough) return fd;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const auto quarter = static_cast<int>(std::min(limit.rlim_cur, kLargestTable) / 4);
  int moved = -1;
  for (int part = 3; part > 0 && moved < 0; --part)
    moved = fcntl(fd, F_DUPFD_CLOEXEC, part * quarter);
  close(fd);
  return moved >= 0 ? moved : -EMFILE;
}

std::uint64_t event_id(int fd) {
  std::uint64_t id = 0;
  return ioctl(fd, PERF_EVENT_IOC_ID, &id) == 0 ? id : 0;
}

// The group that has each descriptor, by its error. A child's copies are those of its parent.
struct Claim {
  std::atomic<int*> error;
  std::atomic<pid_t> pid;
};
constinit std::array<Claim, 16384> claims{};

// If another thread has a claim on that number, the program has closed its descriptor. That thread
// would now read our counter, whose values look no different from its own.
void claim(std::size_t fd, int* error) {
  if (fd >= claims.size()) return;
  const pid_t pid = getpid();
  const bool is_ours = claims[fd].pid.exchange(pid) == pid;
  int* const earlier = claims[fd].error.exchange(error);
  if (earlier != nullptr && is_ours) *earlier = EBADF;
}

void drop_claim(std::size_t fd, int* error) {
  if (fd < claims.size()) claims[fd].error.compare_exchange_strong(error, nullptr);
}

}  // namespace

std::size_t ThreadCounters::storage_bytes(const Request& request) {
  return request.groups * sizeof(Group) + request.event_count * sizeof(Descriptor);
}

ThreadCounters::ThreadCounters(const SharedMemory& shared, int* errors, void* storage) noexcept
    : wants_time_(shared.header().request.wants_time),
      wants_usage_(shared.header().request.wants_usage) {
  const Request& request = shared.header().request;
  auto* const groups = static_cast<Group*>(storage);
  descriptors_ = {reinterpret_cast<Descriptor*>(groups + request.groups), std::size_t{0}};
  for (const EventToOpen& event :
       std::span(shared.at<const EventToOpen>(request.events), request.event_count)) {
    const bool leads = event.into != 0;
    if (leads) {
      const std::size_t known = groups_.size();
      groups[known] = {-1, event.into, static_cast<long>(event.words * sizeof(Word)),
                       errors + known};
      groups_ = {groups, known + 1};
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
    drop_claim(each->fd, each->error);
    if (event_id(each->fd) == each->id) close(each->fd);
  }
}

int ThreadCounters::open(const EventToOpen& event, const char* filter, int leader) {
  kernel::Kernel& kernel = kernel::linux_kernel();
  int fd = kernel.open(event.attr, {}, leader);
  if (fd >= 0) fd = move_out_of_the_way(fd);
  if (fd < 0) return fd;
  descriptors_ = {descriptors_.data(), descriptors_.size() + 1};
  descriptors_.back() = {fd, event_id(fd), groups_.back().error};
  claim(fd, groups_.back().error);
  const int error = filter != nullptr ? kernel.set_filter(fd, filter) : 0;
  return error != 0 ? error : fd;
}

// Were the clock coarse, it could step between one pair of readings, but hardly between two.
void ThreadCounters::learn_clock(Word* first, Word* second) noexcept {
  for (Group& group : groups_) {
    const std::size_t enabled = group.into + kEnabled;
    read(group, first);
    read(group, second);
    const bool stepped = second[enabled] > first[enabled];
    read(group, first);
    group.least_time = stepped && first[enabled] > second[enabled] ? 1 : 0;
  }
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

// The descriptor's number may now be that of a file of the program's.
[[gnu::cold]] void ThreadCounters::distrust(Group& group, Word enabled) noexcept {
  if (group.leader < 0) return;
  const CallerState caller;
  const bool is_event = event_id(static_cast<int>(group.leader)) != 0;
  group.leader = -1;
  group.least_time = 0;
  if (*group.error == 0)
    *group.error = is_event && enabled == 0 ? ThreadRecord::kSwitchedOff : EBADF;
}

}  // namespace forge_stat::markers
