#pragma once

#include <sys/stat.h>

#include "command/driver.hpp"

namespace forge_stat {

// An empty cgroup in the version 2 hierarchy, if one can be made and perf_event belongs there.
class Cgroup {
 public:
  explicit Cgroup(std::string_view suffix)
      : name_(fmt::format("forge-stat-test-{}-{}", getpid(), suffix)) {
    std::string path;
    for (const std::string& line : lines_of(read_file("/proc/mounts").value())) {
      const Words fields = words_of(line);
      if (fields.at(2) == "cgroup" && mentions(fields.at(3), "perf_event")) return;
      if (fields[2] == "cgroup2" && path.empty()) path = fields[1] + "/" + name_;
    }
    if (mkdir(path.c_str(), 0755) == 0) path_ = path;
  }
  Cgroup(const Cgroup&) = delete;
  Cgroup& operator=(const Cgroup&) = delete;
  ~Cgroup() { rmdir(path_.c_str()); }

  [[nodiscard]] bool exists() const { return !path_.empty(); }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const std::string& name() const { return name_; }

  [[nodiscard]] std::string running(std::string_view steps) const {
    return fmt::format("(echo 0 >{}/cgroup.procs && exec {});", path_, workload_line(steps));
  }

 private:
  std::string name_;
  std::string path_;
};

}  // namespace forge_stat
