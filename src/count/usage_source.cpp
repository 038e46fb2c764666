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

// The start of a file that the kernel writes anew for each read.
class LiveFile {
 public:
  LiveFile(const std::string& path, std::size_t bytes)
      : fd_(::open(path.c_str(), O_RDONLY | O_CLOEXEC)), buffer_(bytes) {
    if (!fd_) throw system_error("cannot read " + path, errno);
  }

  // Calls visit(first word, rest of the line) for each whole line.
  template <typename Visit>
  void for_each_line(Visit visit) {
    const ssize_t got = pread(fd_.get(), buffer_.data(), buffer_.size(), 0);
    std::string_view text(buffer_.data(), std::max<ssize_t>(got, 0));
    for (std::size_t end = 0; (end = text.find('\n')) != text.npos; text.remove_prefix(end + 1)) {
      std::string_view line = text.substr(0, end);
      const std::string_view key = take_word(line);
      visit(key, line);
    }
  }

 private:
  Fd fd_;
  std::vector<char> buffer_;
};

std::uint64_t take_number(std::string_view& text) {
  return parse_unsigned(take_word(text)).value_or(0);
}

void read_thread(const kernel::Procfs& procfs, pid_t tid, bool with_switches,
                 kernel::Usage& total) {
  if (const auto stat = procfs.thread(tid)) {
    total.user_ns = stat->user_ns;
    total.system_ns = stat->system_ns;
  }
  if (with_switches) total.switches = procfs.switches(tid).value_or(total.switches);
}

UsageSource thread_usage(const Roots& roots, std::span<const kernel::Location> threads,
                         bool with_switches) {
  const auto procfs = std::make_shared<kernel::Procfs>(roots.procfs);
  const auto read = [=](std::span<kernel::Usage> totals) {
    for (std::size_t i = 0; i < threads.size(); ++i) {
      read_thread(*procfs, threads[i].pid, with_switches, totals[i]);
    }
  };
  return {read, true};
}

// getrusage is precise, but answers only for the caller. Another thread has to read /proc.
UsageSource calling_thread_usage(const Roots& roots, bool with_switches) {
  const auto procfs = std::make_shared<kernel::Procfs>(roots.procfs);
  return {[=, tid = gettid()](std::span<kernel::Usage> totals) {
    if (gettid() != tid) return read_thread(*procfs, tid, with_switches, totals[0]);
    // getrusage knows the run time only as of the last tick. Reading this clock updates it.
    thread_cpu_ns();
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    totals[0] = kernel::Usage::from(usage);
  }};
}

UsageSource cpu_usage(const Roots& roots, std::span<const kernel::Location> cpus) {
  constexpr std::size_t kLongestLine = 256;
  const auto stat =
      std::make_shared<LiveFile>(roots.procfs + "/stat", kLongestLine * (cpus.back().cpu + 2));
  return {[=](std::span<kernel::Usage> totals) {
    stat->for_each_line([&](std::string_view key, std::string_view rest) {
      const auto cpu = key.starts_with("cpu") ? parse_unsigned(key.substr(3)) : std::nullopt;
      if (!cpu) return;
      const kernel::Location wanted{-1, static_cast<int>(*cpu)};
      const auto found = std::ranges::lower_bound(cpus, wanted);
      if (found == cpus.end() || *found != wanted) return;
      std::array<std::uint64_t, 7> ticks{};
      for (std::uint64_t& column : ticks) column = take_number(rest);
      const auto [user, nice, system, idle, iowait, irq, softirq] = ticks;
      totals[found - cpus.begin()] = {kernel::ticks_to_ns(user + nice),
                                      kernel::ticks_to_ns(system + irq + softirq)};
    });
  }};
}

}  // namespace

UsageSource command_usage(const kernel::Workload& workload, bool detailed) {
  return {[&workload, detailed](std::span<kernel::Usage> totals) {
    totals[0] = workload.usage(detailed);
  }};
}

UsageSource cgroup_usage(const Roots& roots, const std::string& cgroup) {
  const auto stat =
      std::make_shared<LiveFile>(kernel::cgroup_folder(roots, cgroup) + "/cpu.stat", 4096);
  return {[stat](std::span<kernel::Usage> totals) {
    stat->for_each_line([&](std::string_view key, std::string_view rest) {
      if (key == "user_usec") totals[0].user_ns = take_number(rest) * kMicrosecond;
      if (key == "system_usec") totals[0].system_ns = take_number(rest) * kMicrosecond;
    });
  }};
}

UsageSource target_usage(const Roots& roots, const attach::Target& target,
                         std::span<const kernel::Location> locations, bool with_switches) {
  if (target.counts_cpus()) return cpu_usage(roots, locations);
  if (target.kind == attach::Target::Kind::calling_thread)
    return calling_thread_usage(roots, with_switches);
  if (!target.inherit) return thread_usage(roots, locations, with_switches);
  return process_tree_usage(roots, target.ids);
}

}  // namespace forge_stat::count
