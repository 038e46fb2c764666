#include "count/usage_source.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>

#include "base/error.hpp"
#include "base/text.hpp"
#include "kernel/cgroup.hpp"
#include "kernel/procfs.hpp"

namespace forge_stat::count {
namespace {

using Totals = std::span<Reading<kernel::Usage>>;

constexpr const char* kStatUnreadable = "/proc/stat could not be read";

// The start of a file that the kernel writes anew for each read.
class LiveFile {
 public:
  LiveFile(const std::string& path, std::size_t bytes)
      : fd_(::open(path.c_str(), O_RDONLY | O_CLOEXEC)), buffer_(bytes) {
    if (!fd_) throw system_error("cannot read " + path, errno);
  }

  // Calls visit(first word, rest of the line) for each whole line. Returns 0, or the errno.
  template <typename Visit>
  int for_each_line(Visit visit) {
    const ssize_t got = pread(fd_.get(), buffer_.data(), buffer_.size(), 0);
    if (got < 0) return errno;
    std::string_view text(buffer_.data(), got);
    for (std::size_t end = 0; (end = text.find('\n')) != text.npos; text.remove_prefix(end + 1)) {
      std::string_view line = text.substr(0, end);
      const std::string_view key = take_word(line);
      visit(key, line);
    }
    return 0;
  }

 private:
  Fd fd_;
  std::vector<char> buffer_;
};

Reading<kernel::Usage> read_thread(const kernel::Procfs& procfs, pid_t tid, bool with_switches) {
  const Reading<kernel::TaskStat> stat = procfs.thread(tid);
  if (!stat) return stat.failure();
  kernel::Usage usage = stat->own;
  if (!with_switches) return usage;
  const Reading<std::uint64_t> switches = procfs.switches(tid);
  if (!switches) return switches.failure();
  usage.switches = *switches;
  return usage;
}

// From the columns after "cpuN" in /proc/stat.
Reading<kernel::Usage> parse_cpu_times(std::string_view columns) {
  std::array<std::uint64_t, 7> ticks{};
  for (std::uint64_t& column : ticks) {
    const auto number = parse_unsigned(take_word(columns));
    if (!number) return Unreadable{kStatUnreadable};
    column = *number;
  }
  const auto [user, nice, system, idle, iowait, irq, softirq] = ticks;
  return kernel::Usage{.user_ns = kernel::ticks_to_ns(user + nice),
                       .system_ns = kernel::ticks_to_ns(system + irq + softirq),
                       .rounding = monotonic_ns()};
}

UsageSource thread_usage(const Roots& roots, std::span<const kernel::Location> threads,
                         bool with_switches) {
  const auto procfs = std::make_shared<kernel::Procfs>(roots.procfs);
  const auto read = [=](Totals totals) {
    for (std::size_t i = 0; i < threads.size(); ++i) {
      totals[i] = read_thread(*procfs, threads[i].pid, with_switches);
    }
  };
  return {read, true};
}

// getrusage is precise, but answers only for the caller. Another thread has to read /proc.
UsageSource calling_thread_usage(const Roots& roots, bool with_switches) {
  const auto procfs = std::make_shared<kernel::Procfs>(roots.procfs);
  return {[=, tid = gettid()](Totals totals) {
    totals[0] = gettid() == tid ? kernel::Usage::of_calling_thread()
                                : read_thread(*procfs, tid, with_switches);
  }};
}

UsageSource cpu_usage(const Roots& roots, std::span<const kernel::Location> cpus) {
  constexpr std::size_t kLongestLine = 256;
  const auto stat =
      std::make_shared<LiveFile>(roots.procfs + "/stat", kLongestLine * (cpus.back().cpu + 2));
  return {[=](Totals totals) {
    std::ranges::fill(totals, Unreadable{"one of the CPUs went offline"});
    const int error = stat->for_each_line([&](std::string_view key, std::string_view rest) {
      const auto cpu = key.starts_with("cpu") ? parse_unsigned(key.substr(3)) : std::nullopt;
      if (!cpu) return;
      const kernel::Location wanted{-1, static_cast<int>(*cpu)};
      const auto found = std::ranges::lower_bound(cpus, wanted);
      if (found == cpus.end() || *found != wanted) return;
      totals[found - cpus.begin()] = parse_cpu_times(rest);
    });
    if (error != 0) std::ranges::fill(totals, Unreadable{kStatUnreadable});
  }};
}

}  // namespace

UsageSource command_usage(const kernel::Workload& workload, bool detailed) {
  return {[&workload, detailed](Totals totals) { totals[0] = workload.usage(detailed); }};
}

UsageSource cgroup_usage(const Roots& roots, const std::string& cgroup) {
  const auto stat =
      std::make_shared<LiveFile>(kernel::cgroup_folder(roots, cgroup) + "/cpu.stat", 4096);
  return {[stat](Totals totals) {
    std::optional<std::uint64_t> user_us;
    std::optional<std::uint64_t> system_us;
    const int error = stat->for_each_line([&](std::string_view key, std::string_view rest) {
      if (key == "user_usec") user_us = parse_unsigned(trim(rest));
      if (key == "system_usec") system_us = parse_unsigned(trim(rest));
    });
    if (user_us && system_us) {
      totals[0] = kernel::Usage{*user_us * kMicrosecond, *system_us * kMicrosecond};
    } else {
      totals[0] = Unreadable{error == ENODEV ? "the cgroup was removed, and its times went with it"
                                             : "the cgroup's cpu.stat could not be read"};
    }
  }};
}

UsageSource target_usage(const Roots& roots, const attach::Target& target,
                         std::span<const kernel::Location> locations, bool with_switches) {
  if (target.counts_cpus()) return cpu_usage(roots, locations);
  if (target.kind == attach::Target::Kind::calling_thread)
    return calling_thread_usage(roots, with_switches);
  if (!target.inherit) return thread_usage(roots, locations, with_switches);
  return process_tree_usage(roots, target);
}

}  // namespace forge_stat::count
