// What can be done with an open event: control, read, map and close.

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <utility>

#include "fake/fake_kernel.hpp"

namespace forge_stat::fake {
namespace {

// Events of one PMU agree on this. The two clocks are PMUs of their own.
std::pair<const Pmu*, std::uint64_t> pmu_identity(const Event& event) {
  if (event.pmu != nullptr) return {event.pmu, 0};
  const bool clock =
      event.is_software(PERF_COUNT_SW_TASK_CLOCK) || event.is_software(PERF_COUNT_SW_CPU_CLOCK);
  return {nullptr, clock ? PERF_TYPE_MAX + event.attr.config : event.attr.type};
}

bool copies_differ(const Event& leader) {
  return std::any_of(leader.copies.begin(), leader.copies.end(),
                     [&](const Event* copy) { return copy->group.size() != leader.group.size(); });
}

}  // namespace

FakeKernel::FakeKernel(Machine machine) : machine_(std::move(machine)) {
  std::vector<int> online;
  for (const int cpu : machine_.cpus) {
    if (!machine_.offline.contains(cpu)) online.push_back(cpu);
  }
  affinity_ = online_ = CpuSet(std::move(online));
  current_cpu_ = online_.front();
  spawn(kSelf);
}

FakeKernel::~FakeKernel() {
  for (const auto& [fd, event] : descriptors_) {
    ADD_FAILURE() << "leaked descriptor " << fd << " of type " << event->attr.type << ", config "
                  << event->attr.config;
  }
  if (!mappings_.empty()) ADD_FAILURE() << "leaked " << mappings_.size() << " mapping(s)";
}

Event* FakeKernel::find(int fd, const char* operation) {
  const auto found = descriptors_.find(fd);
  if (found != descriptors_.end()) return found->second;
  ADD_FAILURE() << operation << " of descriptor " << fd << ", which is not open";
  return nullptr;
}

int FakeKernel::control(int fd, kernel::Control request) noexcept {
  ++controls_;
  Event* event = find(fd, "control");
  if (event == nullptr) return -EBADF;
  std::vector<Event*> family = event->copies;
  family.push_back(event);
  for (Event* each : family) {
    if (request == kernel::Control::disable) each->enabled = false;
    if (request == kernel::Control::enable && !each->enabled) enable(*each);
    if (request == kernel::Control::reset) each->own.count = 0;
  }
  if (request == kernel::Control::enable) settle(*event);
  if (event->stalled && has(Defect::late_member_stops_group)) event->leader->enabled = false;
  if (request == kernel::Control::reset && has(Defect::reset_clears_times)) event->own = {};
  if (request == kernel::Control::reset && has(Defect::reset_clears_children))
    event->exited_children = {};
  return 0;
}

// A real kernel heals a stalled member at the next context switch. Nothing may rely on one, so here
// it stays stalled until its leader is started again.
void FakeKernel::enable(Event& event) {
  event.enabled = true;
  event.failed = false;
  if (event.leads()) {
    for (Event* member : event.group) member->stalled = false;
  } else {
    event.stalled = event.leader->enabled && pmu_identity(event) != pmu_identity(*event.leader);
  }
}

int FakeKernel::set_filter(int fd, const char* filter) noexcept {
  Event* event = find(fd, "set_filter");
  if (event == nullptr) return -EBADF;
  if (const int error = on_filter ? on_filter(*event, filter) : 0) return -error;
  if (event->attr.type != PERF_TYPE_TRACEPOINT) return -EINVAL;
  if (!event->filter.empty()) return -EEXIST;
  event->filter = filter;
  return 0;
}

// The fake writes no records, so all that is left is to refuse what the kernel would.
int FakeKernel::set_output(int fd, int owner) noexcept {
  const Event* event = find(fd, "set_output");
  const Event* ring = find(owner, "set_output");
  if (event == nullptr || ring == nullptr) return -EBADF;
  const bool same_place = event->cpu == ring->cpu && (event->cpu >= 0 || event->task == ring->task);
  return same_place && event->attr.clockid == ring->attr.clockid ? 0 : -EINVAL;
}

ssize_t FakeKernel::read(int fd, std::span<std::uint64_t> buffer) noexcept {
  ++reads_;
  const Event* event = find(fd, "read");
  if (event == nullptr) return -EBADF;
  if (const int error = on_read ? on_read(*event) : 0) return -error;
  if (event->failed) return 0;

  std::vector<std::uint64_t> words = reading(*event);
  if (words.size() > buffer.size()) {
    if (!has(Defect::truncates_short_reads)) return -ENOSPC;
    words.resize(buffer.size());
  }
  if ((event->attr.read_format & PERF_FORMAT_GROUP) != 0) {
    if (copies_differ(*event->leader)) return -ECHILD;
  } else if (!event->copies.empty() && has(Defect::single_reads_give_echild)) {
    return -ECHILD;
  }
  std::copy(words.begin(), words.end(), buffer.begin());
  return static_cast<ssize_t>(words.size() * sizeof(std::uint64_t));
}

std::vector<std::uint64_t> FakeKernel::reading(const Event& event) const {
  std::vector<std::uint64_t> words;
  const auto put_if = [&](std::uint64_t flag, std::uint64_t value) {
    if ((event.attr.read_format & flag) != 0) words.push_back(value);
  };
  const bool grouped = (event.attr.read_format & PERF_FORMAT_GROUP) != 0;
  std::vector<const Event*> group{&event};
  if (grouped) group.assign(event.leader->group.begin(), event.leader->group.end());

  const Totals totals = group.front()->totals();
  words.push_back(grouped ? group.size() : totals.count);
  put_if(PERF_FORMAT_TOTAL_TIME_ENABLED, totals.enabled_ns);
  put_if(PERF_FORMAT_TOTAL_TIME_RUNNING, totals.running_ns);
  if (has(Defect::reverses_group_reads)) std::reverse(group.begin(), group.end());
  for (const Event* each : group) {
    if (grouped) words.push_back(each->totals().count);
    put_if(PERF_FORMAT_ID, each->fd);
    put_if(kFormatLost, 0);
  }
  return words;
}

void FakeKernel::fail_group_reads(int times, int error) {
  on_read = [times, error](const Event& event) mutable {
    if ((event.attr.read_format & PERF_FORMAT_GROUP) == 0 || times == 0) return 0;
    --times;
    return error;
  };
}

// The page describes the event as it is now. The test may write to it to act out later changes.
int FakeKernel::map(int fd, std::size_t bytes, void** address) noexcept {
  const Event* event = find(fd, "map");
  if (event == nullptr) return -EBADF;
  if (event->attr.inherit && event->cpu == -1 && !has(Defect::maps_inherited_events))
    return -EINVAL;
  const auto page_bytes = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t pages = bytes / page_bytes;
  if (pages == 0 || bytes % page_bytes != 0 || std::popcount(pages - 1) > 1) return -EINVAL;

  std::vector<std::uint64_t> memory(bytes / sizeof(std::uint64_t));
  *address = memory.data();
  auto& page = *static_cast<perf_event_mmap_page*>(*address);
  const bool core = event->pmu != nullptr && event->pmu->kind == Pmu::Kind::core;
  const bool offered = (core && event->pmu->user_reads) || has(Defect::index_without_user_reads);
  page.cap_bit0_is_deprecated = 1;
  page.cap_user_rdpmc = core ? 1 : 0;
  page.pmc_width = core ? 48 : 0;
  page.index = offered && event->enabled && event->leader->enabled ? 1 : 0;
  if (page.index != 0 && event->is_fraction() && !has(Defect::topdown_has_plain_index))
    page.index += 1U << 29;
  page.offset = static_cast<std::int64_t>(event->own.count);
  page.time_enabled = event->own.enabled_ns;
  page.time_running = event->own.running_ns;
  page.data_offset = page_bytes;
  page.data_size = bytes - page_bytes;
  ++mappings_made_;
  mappings_[*address] = std::move(memory);
  return 0;
}

void FakeKernel::unmap(void* address, std::size_t bytes) noexcept {
  const auto found = mappings_.find(address);
  if (found == mappings_.end() || found->second.size() * sizeof(std::uint64_t) != bytes) {
    ADD_FAILURE() << "unmap of " << bytes << " bytes that are not one mapping";
    return;
  }
  mappings_.erase(found);
}

void FakeKernel::close(int fd) noexcept {
  Event* event = find(fd, "close");
  if (event == nullptr) return;
  descriptors_.erase(fd);
  while (!event->copies.empty()) remove(*event->copies.back());
  remove(*event);
}

void FakeKernel::close_in_background(std::span<const int> fds) noexcept {
  background_closes_ += fds.size();
  kernel::Kernel::close_in_background(fds);
}

void FakeKernel::remove(Event& event) {
  if (event.original != nullptr) std::erase(event.original->copies, &event);
  std::erase(event.leader->group, &event);
  if (event.leads()) {
    for (Event* orphan : event.group) {
      orphan->leader = orphan;
      orphan->stalled = false;
      if (has(Defect::orphans_stay_off)) orphan->enabled = false;
    }
  }
  events_.erase(std::find_if(events_.begin(), events_.end(),
                             [&](const Event& other) { return &other == &event; }));
}

std::vector<const Event*> FakeKernel::events() const {
  std::vector<const Event*> all;
  all.reserve(descriptors_.size());
  for (const auto& [fd, event] : descriptors_) all.push_back(event);
  return all;
}

std::vector<const Event*> FakeKernel::leaders() const {
  std::vector<const Event*> all = events();
  std::erase_if(all, [](const Event* event) { return !event->leads(); });
  return all;
}

}  // namespace forge_stat::fake
