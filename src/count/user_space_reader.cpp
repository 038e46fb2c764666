#include "count/user_space_reader.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "base/file.hpp"

namespace forge_stat::count {
namespace {

// A pinned group's failure shows only in what a system call returns.
bool suits_user_reads(const Plan& plan) {
  for (const KernelGroup& group : plan.groups) {
    if (group.pinned || group.exclusive) return false;
    for (const KernelGroup::Member& member : group.members) {
      const events::Encoding& encoding = plan.encoding(member);
      // For a top-down event, rdpmc gives packed fractions rather than a count.
      if (!events::is_core_pmu(encoding.kind) || encoding.topdown != events::TopdownPart::none)
        return false;
    }
  }
  return kernel::ThisCpu::kHasUserReads && !plan.groups.empty();
}

// Calls store(word, value) for a group's two times and its values. `pages` is never empty.
template <typename Store>
[[gnu::always_inline]] inline bool read_pages(std::span<kernel::EventPage* const> pages,
                                              std::size_t record, std::size_t first_value,
                                              const Store& store) {
  kernel::UserReading reading;
  if (!kernel::read_page<true>(*pages[0], reading)) return false;
  store(record + record_layout::kEnabled, reading.enabled_ns);
  store(record + record_layout::kRunning, reading.running_ns);
  store(first_value, reading.value);
  for (kernel::EventPage* page : pages.subspan(1)) {
    if (!kernel::read_page<false>(*page, reading)) return false;
    store(++first_value, reading.value);
  }
  return true;
}

// Out of line, so that the usual path has fewer registers to save.
[[gnu::cold, gnu::noinline]] void read_by_system_call(const CounterSet& counters,
                                                      const OpenGroup& group,
                                                      std::uint64_t* reading) noexcept {
  counters.read(group, {reading, counters.reading_size()});
}

// A time worked out from the page can be a few nanoseconds ahead of the kernel's own.
std::uint64_t delta(std::uint64_t from, std::uint64_t to) {
  return std::max<std::int64_t>(static_cast<std::int64_t>(to - from), 0);
}

// Of two reads' results, the later if it failed.
std::uint64_t worse(std::uint64_t earlier, std::uint64_t later) {
  return static_cast<std::int64_t>(later) <= 0 ? later : earlier;
}

}  // namespace

void request_user_reads(Plan& plan, const Roots& roots) {
  // Only arm64 has this switch, and there the request is a bit of config1.
  constexpr std::uint64_t kArmUserAccess = 1 << 1;
  if (!suits_user_reads(plan)) return;
  if (read_integer(roots.procfs + "/sys/kernel/perf_user_access") != 1) return;
  for (attach::PlannedEvent& planned : plan.events) {
    for (events::Encoding& encoding : planned.event.encodings)
      encoding.attr.config1 |= kArmUserAccess;
  }
}

std::unique_ptr<UserSpaceReader> UserSpaceReader::try_on(CounterSet& counters, const Plan& plan) {
  if (!suits_user_reads(plan)) return nullptr;
  auto attempt = std::make_unique<UserSpaceReader>(counters);
  if (!attempt->map_pages()) return nullptr;
  counters.enable();
  const bool readable = std::ranges::any_of(attempt->groups_, [](const Group& group) {
    kernel::UserReading unused;
    return kernel::read_page<true>(*group.pages[0], unused);
  });
  if (readable) return attempt;
  counters.disable();
  return nullptr;
}

UserSpaceReader::UserSpaceReader(const CounterSet& counters)
    : counters_(counters),
      at_start_(counters.reading_size()),
      latest_(at_start_),
      accumulated_(at_start_) {}

UserSpaceReader::~UserSpaceReader() {
  if (owner_ == nullptr) return;
  // In a forked child, something else may have been mapped at those addresses.
  if (*owner_ == nullptr) {
    for (kernel::EventMapping& mapping : mappings_) mapping.forget();
  }
  munmap(static_cast<void*>(owner_), getpagesize());
}

bool UserSpaceReader::map_pages() {
  void* page =
      mmap(nullptr, getpagesize(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return false;
  owner_ = static_cast<const void**>(page);
  *owner_ = __builtin_thread_pointer();
  if (madvise(page, getpagesize(), MADV_WIPEONFORK) != 0) return false;

  for (const OpenGroup& open : counters_.groups) {
    const bool as_group = open.words > record_layout::kRunning;
    Group& group = groups_.emplace_back(Group{
        &open, open.record + (as_group ? record_layout::kGroupValues : record_layout::kLoneValue)});
    for (const kernel::EventFd& fd : open.fds) {
      void* address = mappings_.emplace_back(*counters_.kernel, fd.get(), getpagesize()).address();
      if (address == nullptr) return false;
      group.pages.push_back(static_cast<kernel::EventPage*>(address));
    }
    accumulated_[open.record + record_layout::kReadResult] = 1;
  }
  return true;
}

bool UserSpaceReader::on_own_thread() const noexcept {
  return *owner_ == __builtin_thread_pointer();
}

// One copy of this serves both edges, so that the same instructions lie between any two samples.
[[gnu::noinline]] void UserSpaceReader::sample(std::uint64_t* reading) const noexcept {
  const auto store = [reading](std::size_t word, std::uint64_t value) { reading[word] = value; };
  for (const Group& group : groups_) {
    const std::size_t at = group.open->record;
    reading[at + record_layout::kReadResult] = 1;
    if (on_own_thread() && read_pages(group.pages, at, group.first_value, store)) [[likely]] {
      continue;
    }
    read_by_system_call(counters_, *group.open, reading);
  }
}

// Writes the totals of earlier regions plus the deltas of this one. `sums` may be `accumulated_`.
void UserSpaceReader::add_deltas(std::uint64_t* sums) const noexcept {
  for (const Group& group : groups_) {
    const std::size_t result = group.open->record + record_layout::kReadResult;
    const std::size_t last = result + group.open->words;
    sums[result] = worse(worse(accumulated_[result], at_start_[result]), latest_[result]);
    for (std::size_t word = result + 1; word <= last; ++word) {
      sums[word] = accumulated_[word] + delta(at_start_[word], latest_[word]);
    }
  }
}

void UserSpaceReader::start() noexcept { sample(at_start_.data()); }

void UserSpaceReader::stop() noexcept {
  sample(latest_.data());
  add_deltas(accumulated_.data());
}

void UserSpaceReader::read(std::span<std::uint64_t> reading, bool running) noexcept {
  if (!running) {
    std::copy(accumulated_.begin(), accumulated_.end(), reading.begin());
    return;
  }
  // The usual case takes one pass, from the pages straight to the sums.
  const auto store_sum = [sums = reading.data(), accumulated = accumulated_.data(),
                          from = at_start_.data()](std::size_t word, std::uint64_t value) {
    sums[word] = accumulated[word] + delta(from[word], value);
  };
  for (const Group& group : groups_) {
    const std::size_t at = group.open->record;
    if (!on_own_thread() || !read_pages(group.pages, at, group.first_value, store_sum))
        [[unlikely]] {
      sample(latest_.data());
      add_deltas(reading.data());
      return;
    }
    const std::size_t result = at + record_layout::kReadResult;
    reading[result] = worse(accumulated_[result], at_start_[result]);
  }
}

}  // namespace forge_stat::count
