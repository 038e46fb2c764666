#include "trace/mapping_records.hpp"

#include <algorithm>

#include "trace/byte_cursor.hpp"

namespace forge_stat::trace {
namespace {

constexpr std::size_t kBuildIdBytes = 20;
constexpr std::size_t kLongestMappedPath = 8192;

}  // namespace

void MappingRecords::add_build_ids(std::string_view entries) {
  constexpr std::uint16_t kHasSize = 1U << 15;
  constexpr std::size_t kMostFiles = std::size_t{1} << 20;
  for (ByteCursor all(entries); !all.rest().empty() && build_ids_.size() < kMostFiles;) {
    const auto header = all.read<perf_event_header>();
    ByteCursor entry(all.bytes(header.size - sizeof(header)));
    entry.u32();  // The pid of a guest.
    std::string_view id = entry.bytes(kBuildIdBytes);
    const std::uint32_t size = entry.u32() & 0xff;
    if ((header.misc & kHasSize) != 0) id = id.substr(0, size);
    std::string_view path = before_nul(entry.rest());
    const unsigned mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (!entry.ok() || mode > PERF_RECORD_MISC_USER) continue;
    // perf names the kernel by its image, if it found one.
    if (mode == PERF_RECORD_MISC_KERNEL && path.find("vmlinux") != std::string_view::npos)
      path = kKernelPath;
    build_ids_[std::string(path)] = id;
  }
}

bool MappingRecords::read(const perf_event_header& header, std::string_view body, Record& record) {
  const unsigned mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
  ByteCursor cursor(body);
  Mapping mapping{.in_kernel = mode == PERF_RECORD_MISC_KERNEL, .pid = cursor.read<std::int32_t>()};
  cursor.u32();  // The thread.
  mapping.start = cursor.u64();
  mapping.size = cursor.u64();
  mapping.offset = cursor.u64();
  std::string_view build_id;
  if (header.type == PERF_RECORD_MMAP2) {
    ByteCursor identity(cursor.bytes(24));
    const std::uint32_t size = identity.u32() & 0xff;
    if ((header.misc & kMappingHasBuildId) != 0) {
      build_id = identity.rest().substr(0, size);
    } else {
      identity.u32();  // The rest of the device, which overlays hide from stat().
      mapping.inode = identity.u64();
      mapping.generation = identity.u64();
    }
    cursor.u64();  // The protection and the flags.
  }
  if (!cursor.ok()) return false;
  if (mode > PERF_RECORD_MISC_USER || (header.misc & PERF_RECORD_MISC_MMAP_DATA) != 0) return true;
  const std::string_view path = before_nul(cursor.rest().substr(0, kLongestMappedPath));
  const auto listed = build_ids_.find(path.starts_with(kKernelPath) ? kKernelPath : path);
  if (build_id.empty() && listed != build_ids_.end()) {
    build_id = listed->second;
    mapping.build_id_is_late = true;
  }
  payload_.assign(reinterpret_cast<const char*>(&mapping), sizeof(mapping));
  payload_.append(path).append(1, '\0').append(build_id);
  record.kind = Record::Kind::mapping;
  record.payload = payload_;
  return true;
}

Mapping MappingRecords::mapping_in(const Record& record) {
  ByteCursor cursor(record.payload);
  auto mapping = cursor.read<Mapping>();
  mapping.time_ns = record.time_ns;
  mapping.path = cursor.c_string();
  mapping.build_id = cursor.rest();
  return mapping;
}

}  // namespace forge_stat::trace
