#include "analysis/profile/code_map.hpp"

#include <algorithm>

#include "base/file.hpp"

namespace forge_stat::analysis {
namespace {

using ObjectKind = CodeObject::Kind;

// The new range takes the place of whatever it overlaps.
void insert_range(CodeMap::Ranges& ranges, const CodeMap::Range& added) {
  const auto first = std::ranges::upper_bound(ranges, added.start, {}, &CodeMap::Range::end);
  const auto last = std::ranges::lower_bound(ranges, added.end, {}, &CodeMap::Range::start);
  CodeMap::Ranges pieces;
  if (first < last && first->start < added.start)
    pieces.push_back({first->start, added.start, first->offset, first->object});
  pieces.push_back(added);
  if (first < last && last[-1].end > added.end) {
    const CodeMap::Range& cut = last[-1];
    pieces.push_back({added.end, cut.end, cut.offset + (added.end - cut.start), cut.object});
  }
  ranges.insert(ranges.erase(first, last), pieces.begin(), pieces.end());
}

std::uint64_t end_of(const trace::Mapping& mapping) {
  return mapping.start + std::min(mapping.size, ~mapping.start);
}

bool is_anonymous(std::string_view path) {
  return !path.starts_with('/') || path.starts_with("//") || path.starts_with("/memfd:") ||
         path.starts_with("/dev/zero") || path.starts_with("/anon_hugepage") ||
         path.starts_with("/SYSV");
}

// From "[nf_nat]" or "/lib/modules/.../nf-nat.ko.xz".
std::string module_name(std::string_view path) {
  if (path.starts_with('[')) return std::string(path);
  path = file_name_of(path);
  std::string name = '[' + std::string(path.substr(0, path.rfind(".ko"))) + ']';
  std::ranges::replace(name, '-', '_');
  return name;
}

CodeObject described(ObjectKind kind, std::string name, const trace::Mapping& mapping) {
  CodeObject object{kind, std::move(name), std::string(mapping.build_id), "", mapping};
  object.mapping.path = object.mapping.build_id = {};
  return object;
}

}  // namespace

CodeMap::CodeMap()
    : objects_{{ObjectKind::unmapped, "[unknown]"},
               {ObjectKind::guest, "[guest]"},
               {ObjectKind::kernel, "[kernel]"}} {}

void CodeMap::add(const trace::Mapping& mapping) {
  if (end_of(mapping) == mapping.start) return;
  if (mapping.in_kernel) return add_to_kernel(mapping);
  std::string_view path = mapping.path;
  if (constexpr std::string_view kDeleted = " (deleted)"; path.ends_with(kDeleted))
    path.remove_suffix(kDeleted.size());
  Range range{mapping.start, end_of(mapping), mapping.offset, kUnmapped};
  if (path == "[vdso]") {
    range.offset = 0;
    // A 32-bit process has another one.
    if (mapping.start >> 32 != 0) range.object = object_for(ObjectKind::vdso, "[vdso]", mapping);
  } else if (is_anonymous(path)) {
    range.offset = mapping.start;
    range.object =
        object_for(ObjectKind::jit, "[jit]", {.pid = mapping.pid, .time_ns = mapping.time_ns});
  } else {
    range.object = object_for(ObjectKind::file, std::string(path), mapping);
  }
  Process& process = processes_[mapping.pid];
  if (process.threads.empty()) process.threads.insert(mapping.pid);
  insert_range(process.ranges, range);
}

void CodeMap::add_to_kernel(const trace::Mapping& mapping) {
  if (mapping.path.starts_with(trace::kKernelPath)) {
    objects_[kKernel] = described(ObjectKind::kernel, "[kernel]", mapping);
    objects_[kKernel].kernel_symbol = mapping.path.substr(trace::kKernelPath.size());
  } else if (mapping.path.starts_with('[') || mapping.path.starts_with('/')) {
    insert_range(modules_, {mapping.start, end_of(mapping), mapping.start,
                            object_for(ObjectKind::module, module_name(mapping.path), mapping)});
  }
}

std::uint32_t CodeMap::object_for(ObjectKind kind, std::string name,
                                  const trace::Mapping& mapping) {
  std::uint64_t instance = mapping.inode;
  if (kind == ObjectKind::jit) instance = static_cast<std::uint32_t>(mapping.pid);
  if (kind == ObjectKind::module) instance = mapping.start;
  const auto [found, is_new] =
      by_identity_.try_emplace({name, std::string(mapping.build_id), instance, mapping.generation},
                               static_cast<std::uint32_t>(objects_.size()));
  if (!is_new) return found->second;
  std::uint32_t& last = last_by_name_[name];
  // /proc does not tell the generation of what was mapped before the trace.
  const trace::Mapping& before = objects_[last].mapping;
  if (last != 0 && (before.inode != mapping.inode || before.generation != 0))
    objects_[last].replaced = true;
  objects_.push_back(described(kind, std::move(name), mapping));
  return last = found->second;
}

void CodeMap::take(const trace::Record& record) {
  if (record.kind == trace::Record::Kind::fork) fork(record);
  if (record.kind == trace::Record::Kind::exit) exit(record);
  if (record.kind != trace::Record::Kind::comm) return;
  if (record.exec) processes_[record.pid] = {};
  processes_[record.pid].threads.insert(record.tid);
}

void CodeMap::fork(const trace::Record& record) {
  // perf also writes a fork, with no time, for each task that it finds running.
  const bool inherits = record.pid == record.tid && record.pid != record.parent_pid &&
                        (record.time_ns != 0 || ranges_of(record.pid).empty());
  if (inherits) {
    Ranges ranges = ranges_of(record.parent_pid);
    // From now on the child generates code of its own.
    for (Range& range : ranges) {
      if (objects_[range.object].kind != ObjectKind::jit) continue;
      range.object =
          object_for(ObjectKind::jit, "[jit]", {.pid = record.pid, .time_ns = record.time_ns});
    }
    processes_[record.pid] = {std::move(ranges), {}};
  }
  processes_[record.pid].threads.insert(record.tid);
}

void CodeMap::exit(const trace::Record& record) {
  constexpr std::size_t kMostExited = 256;
  const auto process = processes_.find(record.pid);
  if (process == processes_.end()) return;
  process->second.threads.erase(record.tid);
  if (process->second.threads.empty()) exited_.push_back(record.pid);
  if (exited_.size() <= kMostExited) return;
  const auto oldest = processes_.find(exited_.front());
  if (oldest != processes_.end() && oldest->second.threads.empty()) processes_.erase(oldest);
  exited_.pop_front();
}

const CodeMap::Ranges& CodeMap::ranges_of(std::int32_t pid) const {
  static const Ranges none;
  const auto process = processes_.find(pid);
  return process != processes_.end() ? process->second.ranges : none;
}

CodePlace CodeMap::find(const Ranges& ranges, std::uint64_t address) {
  const auto range = std::ranges::upper_bound(ranges, address, {}, &Range::end);
  if (range == ranges.end() || address < range->start) return {0, kUnmapped};
  return {address - range->start + range->offset, range->object};
}

CodePlace CodeMap::find_in_kernel(std::uint64_t address) const {
  const CodePlace place = find(modules_, address);
  return place.owner != kUnmapped ? place : CodePlace{address, kKernel};
}

}  // namespace forge_stat::analysis
