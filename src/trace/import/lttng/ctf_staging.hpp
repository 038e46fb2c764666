#pragma once

#include <string>
#include <vector>

#include "base/fd.hpp"
#include "trace/import/lttng/ctf_files.hpp"

namespace forge_stat::trace {

// The library reads every file of a folder, so it gets temporary folders that hold only links: to
// the sound files, and to unnamed copies of the sound part of the others.
class CtfStaging {
 public:
  CtfStaging(const CtfFiles& files, bool with_cut_packets);
  CtfStaging(const CtfStaging&) = delete;
  CtfStaging& operator=(const CtfStaging&) = delete;
  ~CtfStaging() { remove(); }

  [[nodiscard]] const std::vector<std::string>& folders() const { return folders_; }

  // Safe in a signal handler.
  void remove() const;

 private:
  void add_folder(const CtfFolder& folder, bool with_cut_packets);
  void link(const std::string& name, const std::string& target);
  int link_new_file(const std::string& name);

  std::vector<std::string> folders_;
  std::vector<std::string> links_;
  std::vector<Fd> copies_;
};

}  // namespace forge_stat::trace
