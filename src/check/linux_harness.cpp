#include <fcntl.h>
#include <linux/io_uring.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "check/harness.hpp"
#include "check/linux_child.hpp"
#include "events/pmu.hpp"

namespace forge_stat::check {
namespace {

std::optional<std::int64_t> pmu_number(std::string_view pmu, std::string_view file) {
  return read_integer(fmt::format("/sys/bus/event_source/devices/{}/{}", pmu, file));
}

class LinuxHarness final : public Harness {
 public:
  ~LinuxHarness() override {
    if (old_limit_) setrlimit(RLIMIT_NOFILE, &*old_limit_);
  }

  void fault(unsigned pages) override {
    if (!touch_pages(pages)) throw system_error("cannot map memory", errno);
  }
  void burn(std::uint64_t ns) override { spin(ns); }
  void sleep() override { sleep_ns(kMillisecond); }
  std::unique_ptr<Child> start_child() override { return start_linux_child(); }

  int foreign_descriptor() override {
    foreign_.reset(open("/proc/self/stat", O_RDONLY | O_CLOEXEC));
    if (!foreign_) throw system_error("cannot open /proc/self/stat", errno);
    return foreign_.get();
  }

  void allow_descriptors(std::size_t count) override {
    rlimit limit{};
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
    if (!old_limit_) old_limit_ = limit;
    limit.rlim_cur += std::min<rlim_t>(count, limit.rlim_max - limit.rlim_cur);
    setrlimit(RLIMIT_NOFILE, &limit);
  }

  std::vector<CorePmu> core_pmus() override {
    events::Pmus pmus{Roots()};
    std::vector<CorePmu> cores;
    for (const events::Pmu* core : pmus.cores()) {
      if (!core->is_offline())
        cores.push_back({core->type, core->cpus, core->alias("slots").has_value()});
    }
    return cores;
  }

  std::optional<std::uint32_t> pmu_type(std::string_view name) override {
    return pmu_number(name, "type");
  }

  std::optional<std::uint64_t> tracepoint_id(std::string_view name) override {
    for (const char* root : {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"}) {
      if (const auto id = read_integer(fmt::format("{}/events/{}/id", root, name))) return *id;
    }
    return std::nullopt;
  }

  std::optional<bool> user_reads_allowed() override {
    for (const auto& setting : {read_integer("/proc/sys/kernel/perf_user_access"),
                                pmu_number("cpu", "rdpmc"), pmu_number("cpu_core", "rdpmc")}) {
      if (setting) return *setting != 0;
    }
    return std::nullopt;
  }

  int background_release_error() override {
    if (prctl(PR_GET_SECCOMP) != 0) return ECANCELED;  // As in close_in_background().
    io_uring_params params{};
    const Fd ring(static_cast<int>(syscall(SYS_io_uring_setup, 1, &params)));
    if (!ring) return errno;
    const int empty_slot = -1;
    const auto result =
        syscall(SYS_io_uring_register, ring.get(), IORING_REGISTER_FILES, &empty_slot, 1);
    return result < 0 ? errno : 0;
  }

 private:
  Fd foreign_;
  std::optional<rlimit> old_limit_;
};

}  // namespace

std::unique_ptr<Harness> make_linux_harness() { return std::make_unique<LinuxHarness>(); }

}  // namespace forge_stat::check
