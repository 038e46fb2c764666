#include "capture/ring.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/error.hpp"
#include "base/format.hpp"
#include "result/codes.hpp"

namespace forge_stat::capture {
namespace {

// At two million records a second, 512 KiB loses some and 4 MiB does not.
constexpr std::size_t kDefaultRingBytes = std::size_t{4} << 20;
constexpr std::size_t kStackCopyRingBytes = std::size_t{32} << 20;
constexpr std::size_t kLeastDefaultRingBytes = std::size_t{512} << 10;
constexpr std::size_t kAllRingsBytes = std::size_t{256} << 20;
constexpr std::size_t kSidebandPages = 32;

std::size_t default_pages(std::size_t cpus, bool copies_stacks) {
  std::size_t bytes = copies_stacks ? kStackCopyRingBytes : kDefaultRingBytes;
  while (bytes > kLeastDefaultRingBytes && bytes * cpus > kAllRingsBytes) bytes /= 2;
  return std::max<std::size_t>(1, bytes / page_bytes());
}

perf_event_attr owner_attr(std::size_t bytes) {
  perf_event_attr attr = with_record_layout(kernel::dummy_attr(), false);
  attr.watermark = 1;
  attr.wakeup_watermark = static_cast<std::uint32_t>(bytes / 4);
  return attr;
}

// If a ring fails, it is the last one returned.
std::vector<Ring> try_rings(kernel::Kernel& kernel, const CpuSet& online, const CpuSet& sampled,
                            std::size_t pages) {
  std::vector<Ring> rings;
  for (const int cpu : online) {
    rings.emplace_back(kernel, cpu,
                       sampled.contains(cpu) ? pages : std::min(pages, kSidebandPages));
    if (rings.back().error() != 0) break;
  }
  return rings;
}

}  // namespace

std::size_t page_bytes() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

Ring::Ring(kernel::Kernel& kernel, int cpu, std::size_t pages)
    : cpu_(cpu), bytes_(pages * page_bytes()), owner_(kernel, owner_attr(bytes_), {0, cpu}) {
  if (owner_) mapping_ = kernel::EventMapping(kernel, owner_.get(), page_bytes() + bytes_);
}

std::string_view Ring::take(std::string& buffer) {
  auto* page = static_cast<perf_event_mmap_page*>(mapping_.address());
  // The kernel publishes the head after the records, and reuses their room once it sees the tail.
  const std::uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
  const std::size_t size = head - page->data_tail;
  const std::size_t start = page->data_tail & (bytes_ - 1);
  const std::size_t before_wrap = std::min(size, bytes_ - start);
  const char* data = static_cast<const char*>(mapping_.address()) + page_bytes();
  if (buffer.size() < size) buffer.resize(size);
  std::memcpy(buffer.data(), data + start, before_wrap);
  std::memcpy(buffer.data() + before_wrap, data, size - before_wrap);
  __atomic_store_n(&page->data_tail, head, __ATOMIC_RELEASE);
  return {buffer.data(), size};
}

std::vector<Ring> map_rings(kernel::Kernel& kernel, const SamplingPlan& plan,
                            const attach::Target& target, std::size_t pages,
                            Diagnostics& diagnostics) {
  const bool narrow = target.counts_cpus() && !plan.has(Sampler::Purpose::auxiliary) &&
                      !plan.has(Sampler::Purpose::switches);
  const CpuSet& sampled = narrow ? target.cpus : plan.online;
  const std::size_t wanted = pages != 0 ? pages : default_pages(sampled.size(), plan.copies_stacks);
  for (std::size_t tried = wanted;; tried /= 2) {
    std::vector<Ring> rings = try_rings(kernel, plan.online, sampled, tried);
    const int error = rings.empty() ? ENODEV : rings.back().error();
    const std::size_t kib = tried * page_bytes() >> 10;
    if (error == 0) {
      if (tried != wanted) add_unique(diagnostics, kRingShrunk(kib, wanted * page_bytes() >> 10));
      return rings;
    }
    const bool too_large = !rings.empty() && rings.back().fd() >= 0;
    if (!too_large) throw system_error("cannot open the event that holds the samples", error);
    if (pages != 0 || tried == 1) {
      throw system_error(fmt::format("cannot map a ring of {} KiB for each CPU", kib), error,
                         "give a smaller -m, or raise `ulimit -l` or kernel.perf_event_mlock_kb");
    }
  }
}

}  // namespace forge_stat::capture
