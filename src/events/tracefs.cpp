#include "events/tracefs.hpp"

#include <fcntl.h>
#include <sys/mount.h>

#include <cerrno>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/fd.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "events/glob.hpp"
#include "events/probe_points.hpp"
#include "kernel/mounts.hpp"
#include "kernel/perf_event.hpp"

namespace forge_stat::events {
namespace {

bool is_absence(int code) { return code == ENOENT || code == ENOTDIR || code == ENAMETOOLONG; }

// 0 when the folder is a tracefs that we can read, and otherwise the errno.
int access_error(const std::string& path) {
  const Fd events(::open((path + "/events").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return events ? 0 : errno;
}

std::string unreadable(const std::string& mount_point, int code) {
  const std::string shown = printable(mount_point);
  std::string problem = fmt::format("tracefs at {} cannot be read ({})", shown, errno_text(code));
  if (!kernel::is_permission_error(code)) return problem;
  return fmt::format(
      "{}; run as root, or open it to your group: sudo mount -o remount,mode=750,gid=$(id -g) {}",
      problem, shown);
}

TracefsLocation try_folder(const std::string& path) {
  const int code = access_error(path);
  if (code == 0) return {path};
  return {"", unreadable(path, code), kernel::is_permission_error(code)};
}

TracefsLocation mount_at(const std::string& path, bool real) {
  int code = EPERM;
  if (real) {
    const unsigned long flags = MS_NOSUID | MS_NODEV | MS_NOEXEC;
    code = ::mount("tracefs", path.c_str(), "tracefs", flags, nullptr) == 0 ? 0 : errno;
  }
  // Another process may have mounted it first.
  if (code == 0 || access_error(path) == 0) return try_folder(path);
  if (code == ENODEV) return {"", "this kernel has no tracefs; it needs CONFIG_FTRACE"};
  return {"",
          fmt::format("tracefs is not mounted and mounting it failed ({}); mount it with: "
                      "sudo mount -t tracefs -o mode=750,gid=$(id -g) tracefs {}",
                      errno_text(code), printable(path)),
          true};
}

}  // namespace

TracefsLocation locate_tracefs(const Roots& roots) {
  if (!roots.tracefs.empty()) return try_folder(roots.tracefs);
  const std::string usual = roots.sysfs + "/kernel/tracing";
  TracefsLocation best = try_folder(usual);
  if (!best.path.empty()) return best;
  // debugfs is closed to users whether or not it holds a tracefs, so a denial there says nothing.
  const std::string old = roots.sysfs + "/kernel/debug/tracing";
  if (access_error(old) == 0) return {old};
  for (const auto& [path, type, options] : kernel::read_mounts(roots)) {
    if (type != "tracefs") continue;
    TracefsLocation other = try_folder(path);
    if (!other.path.empty()) return other;
    if (!best.refused && path != old) best = std::move(other);
  }
  return best.refused ? best : mount_at(usual, roots.sysfs == Roots().sysfs);
}

const TracefsLocation& Tracefs::location() {
  if (!location_) location_ = locate_tracefs(roots_);
  return *location_;
}

// A plain name is not looked for in the listing: reading its id will tell whether it exists.
Tracefs::Listing Tracefs::entries(const std::string& folder, std::string_view pattern) {
  if (!is_glob(pattern)) {
    const bool stays_inside = !pattern.empty() && !pattern.starts_with('.') &&
                              pattern.find('/') == std::string_view::npos;
    return stays_inside ? Listing{{std::string(pattern)}} : Listing{};
  }
  const auto [cached, is_new] = listings_.try_emplace(folder);
  if (is_new) {
    auto listed = list_folder(folder);
    cached->second = listed ? Listing{std::move(*listed)} : Listing{{}, errno};
  }
  Listing matches{{}, is_absence(cached->second.error) ? 0 : cached->second.error};
  for (const std::string& name : cached->second.names) {
    // A run cannot remove its probe points while another has them open.
    if (glob_matches(pattern, name) && !name.starts_with(kProbePointSystem))
      matches.names.push_back(name);
  }
  return matches;
}

// Only system calls and uprobes are reported with the user's registers. Every other tracepoint,
// raw_syscalls and page_fault_user included, reads 0 under exclude_kernel.
bool Tracefs::fires_in_user_mode(const std::string& system, const std::string& event) {
  if (system == "syscalls") return true;
  if (!uprobes_) uprobes_ = read_file(location().path + "/uprobe_events").value_or("");
  return uprobes_->find(fmt::format(":{}/{} ", system, event)) != std::string::npos;
}

TracepointMatches Tracefs::match(std::string_view system, std::string_view event) {
  const TracefsLocation& where = location();
  if (where.path.empty()) return {{}, where.problem, where.refused};
  const auto failed = [&](int code) {
    return TracepointMatches{{}, unreadable(where.path, code), kernel::is_permission_error(code)};
  };
  const Listing systems = entries(where.path + "/events", system);
  if (systems.error != 0) return failed(systems.error);
  TracepointMatches matches;
  for (const std::string& owner : systems.names) {
    const std::string folder = fmt::format("{}/events/{}", where.path, owner);
    const Listing events = entries(folder, event);
    if (events.error != 0) return failed(events.error);
    for (const std::string& name : events.names) {
      const std::string file = fmt::format("{}/{}/id", folder, name);
      const auto id = read_integer(file);
      if (!id && !is_absence(errno)) return failed(errno);
      if (!id) continue;
      matches.found.push_back({fmt::format("{}:{}", owner, name), static_cast<std::uint64_t>(*id),
                               !fires_in_user_mode(owner, name)});
    }
  }
  return matches;
}

std::vector<std::string> Tracefs::names() {
  std::vector<std::string> all;
  if (location().path.empty()) return all;
  const std::string folder = location().path + "/events";
  for (const std::string& system : entries(folder, "*").names) {
    for (const std::string& event : entries(fmt::format("{}/{}", folder, system), "*").names) {
      if (event == "enable" || event == "filter") continue;
      all.push_back(fmt::format("{}:{}", system, event));
    }
  }
  return all;
}

}  // namespace forge_stat::events
