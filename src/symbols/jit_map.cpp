#include "symbols/jit_map.hpp"

#include <fcntl.h>

#include <algorithm>

#include "base/file.hpp"
#include "base/text.hpp"
#include "symbols/code_file.hpp"

namespace forge_stat::symbols {

std::optional<std::vector<std::string>> names_in_jit_map(const std::string& path,
                                                         std::span<const std::uint64_t> addresses,
                                                         std::uint64_t from_ns,
                                                         std::uint64_t to_ns) {
  constexpr std::size_t kMostBytes = std::size_t{1} << 30;
  struct statx status{};
  if (statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME,
            &status) != 0)
    return std::nullopt;
  const auto ns = [](const statx_timestamp& time) { return ns_of({time.tv_sec, time.tv_nsec}); };
  const bool trusted = geteuid() == 0 || status.stx_uid == 0 || status.stx_uid == geteuid();
  const bool later = (status.stx_mask & STATX_BTIME) != 0 && ns(status.stx_btime) > to_ns;
  if (!S_ISREG(status.stx_mode) || !trusted || later || ns(status.stx_mtime) < from_ns)
    return std::nullopt;
  const auto text = read_file(path, kMostBytes);
  if (!text) return std::nullopt;

  const auto hexadecimal = [](std::string_view word) {
    return parse_unsigned(word.substr(word.starts_with("0x") ? 2 : 0), 16);
  };
  std::string_view content = *text;
  if (content.starts_with("\xef\xbb\xbf")) content.remove_prefix(3);
  std::vector<std::string_view> names(addresses.size());
  for (std::string_view line : split(content, '\n')) {
    const auto start = hexadecimal(take_word(line));
    const auto size = hexadecimal(take_word(line));
    if (!start || !size) continue;
    // A later line replaces an earlier one, as later code does.
    for (auto at = std::ranges::lower_bound(addresses, *start);
         at != addresses.end() && *at - *start < *size; ++at)
      names[static_cast<std::size_t>(at - addresses.begin())] = trim(line).substr(0, 4096);
  }
  return std::vector<std::string>(names.begin(), names.end());
}

}  // namespace forge_stat::symbols
