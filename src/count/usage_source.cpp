#include "count/usage_source.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "count/process_tree.hpp"
#include "kernel/cgroup.hpp"
#include "kernel/topology.hpp"

namespace forge_stat::impl {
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

class CommandUsage final : public UsageSource {
 public:
  CommandUsage(const Workload& workload, bool thorough)
      : workload_(workload), thorough_(thorough) {}
  void read(std::span<Usage> totals) override { totals[0] = workload_.usage(thorough_); }

 private:
  const Workload& workload_;
  bool thorough_;
};

class ThreadUsage final : public UsageSource {
 public:
  ThreadUsage(const Roots& roots, std::span<const Spot> spots, bool with_switches)
      : procfs_(roots.procfs), spots_(spots), with_switches_(with_switches) {}

  void read(std::span<Usage> totals) override {
    for (std::size_t i = 0; i < spots_.size(); ++i) {
      const pid_t tid = spots_[i].tid;
      if (const auto stat = procfs_.thread(tid)) {
        totals[i].user_ns = stat->user_ns;
        totals[i].system_ns = stat->system_ns;
      }
      if (!with_switches_) continue;
      if (const auto switches = procfs_.switches(tid)) totals[i].switches = *switches;
    }
  }
  [[nodiscard]] bool needs_polling() const override { return true; }

 private:
  Procfs procfs_;
  std::span<const Spot> spots_;
  bool with_switches_;
};

// getrusage is precise, but answers only for the caller. From another thread it takes /proc.
class CallingThreadUsage final : public UsageSource {
 public:
  CallingThreadUsage(const Roots& roots, bool with_switches)
      : from_outside_(roots, {&spot_, 1}, with_switches) {}

  void read(std::span<Usage> totals) override {
    if (gettid() != spot_.tid) return from_outside_.read(totals);
    // getrusage knows the run time only as of the last tick. Reading this clock updates it.
    timespec unused{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &unused);
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    totals[0] = Usage::from(usage);
  }

 private:
  const Spot spot_{.tid = gettid()};
  ThreadUsage from_outside_;
};

class ProcessUsage final : public UsageSource {
 public:
  ProcessUsage(const Roots& roots, std::span<const pid_t> pids) : tree_(roots.procfs, pids) {}
  void read(std::span<Usage> totals) override { totals[0] = tree_.read(); }
  [[nodiscard]] bool needs_polling() const override { return true; }

 private:
  ProcessTree tree_;
};

class CpuUsage final : public UsageSource {
 public:
  CpuUsage(const Roots& roots, std::span<const Spot> spots)
      : stat_(roots.procfs + "/stat", kLongestLine * (spots.back().cpu + 2)), spots_(spots) {}

  void read(std::span<Usage> totals) override {
    stat_.for_each_line([&](std::string_view key, std::string_view rest) {
      const auto cpu = key.starts_with("cpu") ? parse_unsigned(key.substr(3)) : std::nullopt;
      if (!cpu) return;
      const Spot wanted{.cpu = static_cast<int>(*cpu)};
      const auto spot = std::lower_bound(spots_.begin(), spots_.end(), wanted);
      if (spot == spots_.end() || *spot != wanted) return;
      std::array<std::uint64_t, 7> ticks{};
      for (std::uint64_t& column : ticks) column = take_number(rest);
      const auto [user, nice, system, idle, iowait, irq, softirq] = ticks;
      totals[spot - spots_.begin()] = {ticks_to_ns(user + nice),
                                       ticks_to_ns(system + irq + softirq)};
    });
  }

 private:
  static constexpr std::size_t kLongestLine = 256;
  LiveFile stat_;
  std::span<const Spot> spots_;
};

class CgroupUsage final : public UsageSource {
 public:
  explicit CgroupUsage(const std::string& path) : stat_(path, 4096) {}

  void read(std::span<Usage> totals) override {
    stat_.for_each_line([&](std::string_view key, std::string_view rest) {
      if (key == "user_usec") totals[0].user_ns = take_number(rest) * kMicrosecond;
      if (key == "system_usec") totals[0].system_ns = take_number(rest) * kMicrosecond;
    });
  }

 private:
  LiveFile stat_;
};

std::string cpu_stat_path(const Roots& roots, const std::string& cgroup) {
  return cgroup_folder(roots, cgroup) + "/cpu.stat";
}

bool is_whole_command(const Target& target) {
  return target.kind == Target::Kind::command && target.inherit && target.whole_run;
}

}  // namespace

std::string why_unmeasurable(Tool tool, const Target& target, const std::string& cgroup,
                             const Roots& roots) {
  if (tool == Tool::max_rss && !is_whole_command(target)) {
    return "the kernel keeps a peak only for the whole life of a command and its children";
  }
  if (tool == Tool::duration_time || cgroup.empty()) return "";
  if (target.per_spot || target.cpus != online_cpus(roots)) {
    return "the kernel keeps a cgroup's time only as a sum over all CPUs";
  }
  if (read_file(cpu_stat_path(roots, cgroup)).value_or("").find("user_usec") == std::string::npos) {
    return "the cgroup has no times in cpu.stat, which needs cgroup version 2";
  }
  return "";
}

bool measures_switches(const Target& target) {
  return is_whole_command(target) || (!target.counts_cpus() && !target.inherit);
}

std::unique_ptr<UsageSource> command_usage(const Workload& workload, bool thorough) {
  return std::make_unique<CommandUsage>(workload, thorough);
}

std::unique_ptr<UsageSource> cgroup_usage(const Roots& roots, const std::string& cgroup) {
  return std::make_unique<CgroupUsage>(cpu_stat_path(roots, cgroup));
}

std::unique_ptr<UsageSource> target_usage(const Roots& roots, const Target& target,
                                          std::span<const Spot> spots, bool with_switches) {
  if (target.counts_cpus()) return std::make_unique<CpuUsage>(roots, spots);
  if (target.kind == Target::Kind::calling_thread) {
    return std::make_unique<CallingThreadUsage>(roots, with_switches);
  }
  if (target.inherit) return std::make_unique<ProcessUsage>(roots, target.ids);
  return std::make_unique<ThreadUsage>(roots, spots, with_switches);
}

}  // namespace forge_stat::impl
