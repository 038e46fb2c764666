#include "capture/existing_maps.hpp"

#include <sys/mman.h>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "capture/perf_bytes.hpp"
#include "symbols/build_id.hpp"
#include "symbols/code_file.hpp"
#include "symbols/kernel_symbols.hpp"
#include "trace/mapping.hpp"

namespace forge_stat::capture {
namespace {

std::string mapping_record(const trace::Mapping& mapping, std::uint64_t id) {
  constexpr std::size_t kIdentityBytes = 24;
  std::uint16_t misc = mapping.in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
  std::string identity = bytes_of(std::uint64_t{0}, mapping.inode);
  if (const std::string_view build_id = mapping.build_id.substr(0, 20); !build_id.empty()) {
    misc |= trace::kMappingHasBuildId;
    identity = bytes_of(static_cast<std::uint8_t>(build_id.size()));
    identity.append(3, '\0').append(build_id);
  }
  identity.resize(kIdentityBytes);
  const std::int32_t tid = mapping.in_kernel ? 0 : mapping.pid;
  const std::string body = bytes_of(mapping.pid, tid, mapping.start, mapping.size, mapping.offset) +
                           identity + bytes_of(PROT_READ | PROT_EXEC, MAP_PRIVATE) +
                           padded_text(mapping.path.substr(0, 4095));
  return synthetic_record(PERF_RECORD_MMAP2, body, mapping.pid, tid, id, 0, misc);
}

// Empty unless the path still leads to that inode.
std::string build_id_at(const std::string& path, std::uint64_t inode) {
  struct stat status{};
  const Fd file = symbols::open_regular_file(path, status);
  return file && status.st_ino == inode ? symbols::build_id_of_file(file.get()) : "";
}

}  // namespace

std::string ExistingMaps::of_kernel() const {
  std::string records;
  for (const symbols::KernelPart& part : symbols::kernel_parts(roots_)) {
    const bool core = part.module.empty();
    const std::string path =
        core ? fmt::format("{}_text", trace::kKernelPath) : '[' + part.module + ']';
    records += mapping_record({.in_kernel = true,
                               .start = part.start,
                               .size = part.size,
                               .offset = core ? part.start : 0,
                               .build_id = part.build_id,
                               .path = path},
                              id_);
  }
  return records;
}

std::string ExistingMaps::of_process(pid_t pid) {
  const std::string folder = fmt::format("{}/{}", roots_.procfs, pid);
  const std::string maps = read_file(folder + "/maps").value_or("");
  const auto hexadecimal = [](std::string_view text) {
    return parse_unsigned(text, 16).value_or(0);
  };
  std::string records;
  for (std::string_view line : split(maps, '\n')) {
    const std::string_view range = take_word(line);
    if (take_word(line).find('x') == std::string_view::npos) continue;
    trace::Mapping mapping{.pid = pid, .start = hexadecimal(range.substr(0, range.find('-')))};
    const std::uint64_t end = hexadecimal(range.substr(range.find('-') + 1));
    mapping.size = end - mapping.start;
    mapping.offset = hexadecimal(take_word(line));
    const auto [known, is_new] = build_ids_.try_emplace(std::string(line));
    take_word(line);  // The device.
    mapping.inode = parse_unsigned(take_word(line)).value_or(0);
    mapping.path = trim(line).empty() ? "//anon" : trim(line);
    for (const std::string& path :
         {fmt::format("{}/root{}", folder, mapping.path), folder + "/exe",
          fmt::format("{}/map_files/{:x}-{:x}", folder, mapping.start, end)}) {
      if (is_new && mapping.inode != 0 && known->second.empty())
        known->second = build_id_at(path, mapping.inode);
    }
    mapping.build_id = known->second;
    records += mapping_record(mapping, id_);
  }
  return records;
}

}  // namespace forge_stat::capture
