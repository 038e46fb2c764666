#include "session/instruments/regions/region_reader.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>

namespace forge_stat::session {
namespace {

using markers::Offset;
using markers::RegionRecord;
using markers::ThreadRecord;

constexpr Code<> kNoRegions{"no_regions", Severity::warning,
                            "a run marked no region: the command must call forge_stat_region_begin "
                            "and forge_stat_region_end "
                            "of libforge_stat_c, and keep FORGE_STAT_REGIONS in its environment"};
constexpr Code<Names> kRegionNotEnded{
    "region_not_ended", Severity::warning,
    "{} begun and never ended, so those calls are left out. The thread or the program ended first, "
    "or the region around it did"};
constexpr Code<Names> kRegionNotBegun{
    "region_not_begun", Severity::warning,
    "{} ended while not open on that thread, which was ignored. It was ended twice, never begun, "
    "or overlaps another region"};
constexpr Code<std::uint64_t, std::uint64_t> kSlicesLeftOut{
    "slices_left_out", Severity::note,
    "the timeline has room for only {} of the {} calls of regions; the counts cover them all"};

std::string reason_of(markers::Limit limit) {
  switch (limit) {
    case markers::Limit::depth:
      return fmt::format("they nest deeper than {}", markers::kMaxDepth);
    case markers::Limit::name:
      return fmt::format("their names are empty, or longer than {} bytes", markers::kMaxNameBytes);
    case markers::Limit::regions:
      return fmt::format("a thread has more than {} different regions",
                         markers::kMaxRegionsPerThread);
    default:
      return fmt::format("the markers ran out of memory: all threads' regions share {} MiB",
                         markers::kSharedBytes >> 20);
  }
}

std::string text_of(const std::array<char, 16>& name) {
  return {name.data(), strnlen(name.data(), name.size())};
}

class RegionReader {
 public:
  RegionReader(const markers::SharedMemory& shared, const markers::Request& request, Aggregation by)
      : shared_(shared), request_(request), words_(request.total_words()), by_(by) {}

  RecordedRegions read() {
    const markers::Header& header = shared_.header();
    for (const Offset offset : list<RegionRecord>(header.last_region)) read_region(offset);
    if (request_.wants_slices) read_slices();
    diagnose(header);
    return std::move(found_);
  }

 private:
  // One record of a region.
  struct Known {
    std::string path;
    std::uint32_t site = 0;
  };

  template <typename Record>
  Record* checked(Offset offset, std::size_t bytes = sizeof(Record)) {
    const bool fits = offset >= sizeof(markers::Header) && offset % alignof(markers::Word) == 0 &&
                      offset + bytes <= markers::kSharedBytes;
    damaged_ = damaged_ || !fits;
    return fits ? shared_.at<Record>(offset) : nullptr;
  }

  // In the order that they were allocated, which puts a parent before its children.
  template <typename Record>
  std::set<Offset> list(Offset last) {
    std::set<Offset> offsets;
    for (Offset next = last; next != 0 && checked<Record>(next) != nullptr;
         next = shared_.at<Record>(next)->previous) {
      if (offsets.insert(next).second) continue;
      damaged_ = true;
      break;
    }
    return offsets;
  }

  [[nodiscard]] std::string owner_of(const ThreadRecord& thread) const {
    if (by_ == Aggregation::all) return "";
    const std::string name =
        text_of(by_ == Aggregation::thread ? thread.thread_name : thread.process_name);
    if (by_ == Aggregation::comm) return region_id("", name.empty() ? "?" : name) + "/";
    return fmt::format("{}-{}/", region_id("", name),
                       by_ == Aggregation::thread ? thread.tid : thread.pid);
  }

  void read_region(Offset offset) {
    const std::size_t name_bytes = shared_.at<RegionRecord>(offset)->name_bytes;
    auto* record = checked<RegionRecord>(offset, RegionRecord::bytes(words_, name_bytes));
    if (record == nullptr) return;
    auto* thread =
        checked<ThreadRecord>(record->thread, sizeof(ThreadRecord) + request_.groups * sizeof(int));
    const auto parent = known_.find(record->parent);
    const bool is_top = record->parent == 0;
    const std::size_t depth =
        parent == known_.end() ? 0 : found_.slices.sites[parent->second.site].depth + 1;
    if (thread == nullptr || name_bytes > markers::kMaxNameBytes || depth >= markers::kMaxDepth ||
        (!is_top && parent == known_.end())) {
      damaged_ = true;
      return;
    }
    const std::string name(record->name(words_), name_bytes);
    if (record->stray_ends > 0) {
      not_begun_.insert(name);
      return;
    }
    const std::string path = region_id(is_top ? "" : parent->second.path, name);
    known_[offset] = {path, static_cast<std::uint32_t>(found_.slices.sites.size())};
    found_.slices.sites.push_back(
        {name, depth, thread->pid, thread->tid, text_of(thread->thread_name)});
    if (record->open > 0) not_ended_.insert(path);
    // A child that inherited the region, and never ended it, has neither.
    if (record->open > 0 || record->calls > 0) add(*record, *thread, owner_of(*thread) + path);
  }

  void add(RegionRecord& record, ThreadRecord& thread, const std::string& id) {
    const auto [position, added] = positions_.try_emplace(id, found_.regions.size());
    if (added) {
      found_.regions.push_back(
          {id, {0, std::vector<markers::Word>(words_), std::vector<int>(request_.groups)}});
    }
    if (record.open > 0) found_.regions[position->second].lacks_calls = true;
    RegionSum& sum = found_.regions[position->second].sum;
    // A thread that outlives the command may still be ending calls.
    std::vector<markers::Word> totals(words_);
    markers::Word calls = 0;
    do {
      calls = record.calls;
      std::copy_n(record.totals_after(calls, words_), words_, totals.begin());
      std::atomic_thread_fence(std::memory_order_acquire);
    } while (record.calls != calls);
    if (calls == 0) return;
    sum.calls += calls;
    all_calls_ += calls;
    for (std::size_t word = 0; word < words_; ++word) sum.totals[word] += totals[word];
    for (std::size_t group = 0; group < request_.groups; ++group) {
      if (thread.errors()[group] != 0) sum.errors[group] = thread.errors()[group];
    }
  }

  void read_slices() {
    std::vector<RegionSlice>& slices = found_.slices.slices;
    for (const Offset offset : list<markers::SliceBlock>(shared_.header().last_slices)) {
      const std::size_t size = shared_.at<markers::SliceBlock>(offset)->size;
      auto* block = checked<markers::SliceBlock>(
          offset, sizeof(markers::SliceBlock) + size * sizeof(markers::Slice));
      if (block == nullptr || slices.size() > 2 * markers::kMaxSlices) continue;
      for (const markers::Slice& slice : std::span(block->slices(), size)) {
        const auto region = known_.find(slice.region);
        if (region != known_.end() && slice.from_ns <= slice.to_ns)
          slices.push_back({slice.from_ns, slice.to_ns, region->second.site});
      }
    }
    if (shared_.header().slices_reserved >= markers::kMaxSlices && slices.size() < all_calls_)
      found_.diagnostics.push_back(kSlicesLeftOut(slices.size(), all_calls_));
  }

  void diagnose(const markers::Header& header) {
    Diagnostics& all = found_.diagnostics;
    if (!not_ended_.empty()) all.push_back(kRegionNotEnded({not_ended_.begin(), not_ended_.end()}));
    if (!not_begun_.empty()) all.push_back(kRegionNotBegun({not_begun_.begin(), not_begun_.end()}));
    for (std::size_t limit = 0; limit < markers::kLimits; ++limit) {
      if (header.calls_left_out[limit] > 0)
        all.push_back(kRegionsLeftOut(reason_of(static_cast<markers::Limit>(limit))));
    }
    if (header.processes_of_other_versions > 0) {
      all.push_back(kRegionsLeftOut(
          "a process has the libforge_stat_c of another version of forge-stat: use the same"));
    }
    // Those calls may be of any region. One that is too deep, or has a bad name, is of no other.
    const auto left_out = [&](markers::Limit limit) {
      return header.calls_left_out[static_cast<std::size_t>(limit)] > 0;
    };
    if (left_out(markers::Limit::regions) || left_out(markers::Limit::memory) ||
        header.processes_of_other_versions > 0) {
      for (RecordedRegions::Region& region : found_.regions) region.lacks_calls = true;
    }
    if (damaged_ || header.version != markers::kLayoutVersion) {
      found_ = {.diagnostics = {kRegionsLeftOut("the program wrote over the markers' memory")}};
    }
    if (found_.regions.empty() && all.empty()) all.push_back(kNoRegions());
  }

  const markers::SharedMemory& shared_;
  const markers::Request& request_;
  const std::size_t words_;
  const Aggregation by_;
  RecordedRegions found_;
  std::map<Offset, Known> known_;
  std::map<std::string, std::size_t> positions_;
  std::set<std::string> not_ended_;
  std::set<std::string> not_begun_;
  std::uint64_t all_calls_ = 0;
  bool damaged_ = false;
};

}  // namespace

RecordedRegions read_regions(const markers::SharedMemory& shared, const markers::Request& request,
                             Aggregation by) {
  return RegionReader(shared, request, by).read();
}

}  // namespace forge_stat::session
