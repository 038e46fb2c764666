#include "kernel/cgroup.hpp"

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/regex.hpp"
#include "base/text.hpp"
#include "kernel/mounts.hpp"

namespace forge_stat::kernel {
namespace {

// A version 1 perf_event hierarchy takes the controller away from the unified one.
std::string hierarchy(const Roots& roots) {
  std::string unified;
  for (const auto& [path, type, options] : read_mounts(roots)) {
    if (type == "cgroup" && std::ranges::count(split(options, ','), "perf_event") > 0) return path;
    if (type == "cgroup2" && unified.empty()) unified = path;
  }
  if (unified.empty()) {
    throw Error("no cgroup file system is mounted\n  mount one: mount -t cgroup2 none DIR");
  }
  return unified;
}

bool is_cgroup(const std::string& folder) {
  if (file_exists(folder + "/cgroup.procs")) return true;
  const int code = errno;
  if (code == ENOENT || code == ENOTDIR || code == ENAMETOOLONG || code == ENODEV) return false;
  throw system_error("cannot read " + quote(folder), code);
}

Error no_such_cgroup(std::string_view name, const std::string& top) {
  return Error(fmt::format("no cgroup {} under {}", quote(name), printable(top)));
}

}  // namespace

std::string cgroup_folder(const Roots& roots, std::string_view name) {
  const std::string top = hierarchy(roots);
  std::string folder = fmt::format("{}/{}", top, name);
  if (!is_cgroup(folder)) throw no_such_cgroup(name, top);
  return folder;
}

std::vector<std::string> match_cgroups(const Roots& roots, std::string_view pattern) {
  const std::string top = hierarchy(roots);
  if (is_cgroup(fmt::format("{}/{}", top, pattern))) return {std::string(pattern)};
  if (pattern.find_first_of("{}[]()|*+?^$") == std::string_view::npos) {
    throw no_such_cgroup(pattern, top);
  }

  const std::optional<Regex> regex = Regex::compile(fmt::format("^({})", pattern));
  if (!regex) {
    throw Error(fmt::format("{} is neither a cgroup nor a valid regular expression: {}",
                            quote(pattern), Regex::kLimits));
  }
  std::vector<std::string> matches;
  for (std::vector<std::string> pending{""}; !pending.empty();) {
    const std::string path = std::move(pending.back());
    pending.pop_back();
    const std::string name = path.empty() ? "/" : path.substr(1);
    if (regex->matches(name)) matches.push_back(name);
    for (const auto& entry : list_folder_or_empty(top + path)) {
      std::string child = fmt::format("{}/{}", path, entry);
      if (is_cgroup(top + child)) pending.push_back(std::move(child));
    }
  }
  if (matches.empty()) throw no_such_cgroup(pattern, top);
  std::ranges::sort(matches);
  return matches;
}

}  // namespace forge_stat::kernel
