#include "kernel/cgroup.hpp"

#include <regex.h>

#include <algorithm>
#include <memory>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace forge_stat::kernel {
namespace {

// A version 1 perf_event hierarchy takes the controller away from the unified one.
std::string hierarchy(const Roots& roots) {
  const std::string mounts = read_file(roots.procfs + "/mounts").value_or("");
  std::string unified;
  for (const std::string_view line : split(mounts, '\n')) {
    const auto fields = words(line);
    if (fields.size() < 4) continue;
    if (fields[2] == "cgroup" && std::ranges::count(split(fields[3], ','), "perf_event") > 0) {
      return std::string(fields[1]);
    }
    if (fields[2] == "cgroup2" && unified.empty()) unified = fields[1];
  }
  if (unified.empty()) {
    throw Error("no cgroup file system is mounted\n  mount one: mount -t cgroup2 none DIR");
  }
  return unified;
}

bool is_cgroup(const std::string& folder) { return file_exists(folder + "/cgroup.procs"); }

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

  regex_t compiled;
  if (regcomp(&compiled, fmt::format("^({})", pattern).c_str(), REG_EXTENDED | REG_NOSUB) != 0) {
    throw Error(fmt::format("{} is neither a cgroup nor a regular expression", quote(pattern)));
  }
  const std::unique_ptr<regex_t, void (*)(regex_t*)> regex(&compiled, regfree);
  std::vector<std::string> matches;
  for (std::vector<std::string> pending{""}; !pending.empty();) {
    const std::string path = std::move(pending.back());
    pending.pop_back();
    const std::string name = path.empty() ? "/" : path.substr(1);
    if (regexec(regex.get(), name.c_str(), 0, nullptr, 0) == 0) matches.push_back(name);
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
