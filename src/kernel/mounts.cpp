#include "kernel/mounts.hpp"

#include "base/file.hpp"
#include "base/text.hpp"

namespace forge_stat::kernel {
namespace {

// The mount table writes a space as \040.
std::string unescape(std::string_view field) {
  std::string path;
  while (!field.empty()) {
    const auto octal = field[0] == '\\' ? parse_unsigned(field.substr(1, 3), 8) : std::nullopt;
    path += octal ? static_cast<char>(*octal) : field[0];
    field.remove_prefix(octal && field.size() >= 4 ? 4 : 1);
  }
  return path;
}

}  // namespace

std::vector<Mount> read_mounts(const Roots& roots) {
  std::vector<Mount> mounts;
  const std::string table = read_if_present(roots.procfs + "/mounts").value_or("");
  for (const std::string_view line : split(table, '\n')) {
    const auto fields = words(line);
    if (fields.size() < 4) continue;
    mounts.push_back({unescape(fields[1]), std::string(fields[2]), std::string(fields[3])});
  }
  return mounts;
}

}  // namespace forge_stat::kernel
