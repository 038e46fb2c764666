#include "trace/import/lttng/ctf_staging.hpp"

#include <fcntl.h>
#include <sys/sendfile.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdlib>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/write.hpp"

namespace forge_stat::trace {
namespace {

[[noreturn]] void fail_to_stage(int code) {
  throw system_error("cannot make temporary files in " + quote(temporary_folder()), code,
                     "Set TMPDIR to a folder that has room.");
}

void copy_start_of_file(const std::string& path, std::uint64_t bytes, int to) {
  const Fd from(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  while (bytes > 0) {
    const ssize_t copied = sendfile(to, from.get(), nullptr, bytes);
    if (copied <= 0) fail_to_stage(copied < 0 ? errno : EIO);
    bytes -= copied;
  }
}

}  // namespace

CtfStaging::CtfStaging(const CtfFiles& files, bool with_cut_packets) {
  try {
    for (const CtfFolder& folder : files.folders) add_folder(folder, with_cut_packets);
  } catch (...) {
    remove();
    throw;
  }
}

void CtfStaging::add_folder(const CtfFolder& folder, bool with_cut_packets) {
  const auto usable_bytes = [&](const CtfStreamFile& file) {
    return file.whole_bytes + (with_cut_packets ? file.cut_packet_bytes : 0);
  };
  if (std::ranges::none_of(folder.files, usable_bytes)) return;
  char absolute[PATH_MAX];
  if (realpath(folder.path.c_str(), absolute) == nullptr)
    throw system_error("cannot find it", errno);
  std::string made = temporary_folder() + "/forge-stat-XXXXXX";
  if (mkdtemp(made.data()) == nullptr) fail_to_stage(errno);
  folders_.push_back(std::move(made));

  if (!folder.metadata.cut) {
    link("metadata", fmt::format("{}/metadata", absolute));
  } else if (const int code = write_all(link_new_file("metadata"), folder.metadata.text)) {
    fail_to_stage(code);
  }
  for (const CtfStreamFile& file : folder.files) {
    const std::string path = fmt::format("{}/{}", absolute, file.name);
    if (!file.damaged) {
      link(file.name, path);
    } else if (usable_bytes(file) > 0) {
      const int copy = link_new_file(file.name);
      copy_start_of_file(path, usable_bytes(file), copy);
      const std::string& header = file.cut_packet_header;
      if (usable_bytes(file) > file.whole_bytes &&
          pwrite(copy, header.data(), header.size(), static_cast<off_t>(file.whole_bytes)) < 0)
        fail_to_stage(errno);
    }
  }
}

void CtfStaging::link(const std::string& name, const std::string& target) {
  links_.push_back(folders_.back() + '/' + name);
  if (symlink(target.c_str(), links_.back().c_str()) != 0) fail_to_stage(errno);
}

// The child process inherits the descriptor, under the same number.
int CtfStaging::link_new_file(const std::string& name) {
  Fd file = open_temporary_file();
  if (!file) fail_to_stage(errno);
  link(name, fmt::format("/proc/self/fd/{}", file.get()));
  return copies_.emplace_back(std::move(file)).get();
}

void CtfStaging::remove() const {
  for (const std::string& path : links_) unlink(path.c_str());
  for (const std::string& path : folders_) rmdir(path.c_str());
}

}  // namespace forge_stat::trace
