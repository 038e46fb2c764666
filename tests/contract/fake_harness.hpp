#pragma once

#include <algorithm>

#include "check/harness.hpp"
#include "fake/fake_kernel.hpp"

namespace forge_stat::fake {

inline constexpr std::uint64_t kRuntimeTracepoint = 300;

inline void fault_on(FakeKernel& kernel, pid_t pid, unsigned pages) {
  const std::uint64_t ns = pages * kMicrosecond;
  kernel.run(pid, kernel.current_cpu(), ns,
             {page_faults(pages), tracepoint_hits(kRuntimeTracepoint, ns)});
}

inline void burn_on(FakeKernel& kernel, pid_t pid, std::uint64_t ns) {
  kernel.run(pid, kernel.current_cpu(), ns,
             {instructions(ns), cycles(2 * ns), tracepoint_hits(kRuntimeTracepoint, ns)});
}

class FakeChild final : public check::Child {
 public:
  FakeChild(FakeKernel& kernel, pid_t pid) : kernel_(kernel), pid_(pid) {
    kernel_.fork(FakeKernel::kSelf, pid_);
  }
  ~FakeChild() override { exit(); }

  [[nodiscard]] pid_t pid() const override { return pid_; }
  void fault(unsigned pages) override { fault_on(kernel_, pid_, pages); }
  void burn(std::uint64_t ns) override { burn_on(kernel_, pid_, ns); }

  void start_workers(unsigned workers, unsigned pages_each) override {
    steps_left_ = 2 * workers;
    pages_each_ = pages_each;
  }

  // One step starts a worker and the next ends it, so that reads meet both states.
  bool working() override {
    if (steps_left_ == 0) return false;
    const pid_t worker = pid_ + 1;
    if (steps_left_-- % 2 == 0) {
      kernel_.fork(pid_, worker);
      fault_on(kernel_, worker, pages_each_);
    } else {
      kernel_.exit(worker);
    }
    return true;
  }

  void exec(check::Program program) override {
    kernel_.exec(pid_, program == check::Program::unreadable);
    fault(50);
    exit();
  }

  void exit() override {
    if (!std::exchange(gone_, true)) kernel_.exit(pid_);
  }

 private:
  FakeKernel& kernel_;
  pid_t pid_;
  bool gone_ = false;
  unsigned steps_left_ = 0;
  unsigned pages_each_ = 0;
};

class FakeHarness final : public check::Harness {
 public:
  explicit FakeHarness(FakeKernel& kernel) : kernel_(kernel) {}

  void fault(unsigned pages) override { fault_on(kernel_, FakeKernel::kSelf, pages); }
  void burn(std::uint64_t ns) override { burn_on(kernel_, FakeKernel::kSelf, ns); }
  void sleep() override {
    kernel_.run(FakeKernel::kSelf, kernel_.current_cpu(), kMicrosecond, {context_switches(1)});
    kernel_.idle(kMillisecond);
  }

  std::unique_ptr<check::Child> start_child() override {
    return std::make_unique<FakeChild>(kernel_, last_pid_ += 10);
  }

  int foreign_descriptor() override { return 0; }
  void allow_descriptors(std::size_t /*count*/) override {}

  std::vector<check::CorePmu> core_pmus() override {
    std::vector<check::CorePmu> cores;
    for (const Pmu& pmu : kernel_.machine().pmus) {
      if (pmu.kind == Pmu::Kind::core) cores.push_back({pmu.type, pmu.cpus, pmu.has_slots});
    }
    return cores;
  }

  std::optional<std::uint32_t> pmu_type(std::string_view name) override {
    for (const Pmu& pmu : kernel_.machine().pmus) {
      if (name == "msr" && pmu.kind == Pmu::Kind::msr) return pmu.type;
    }
    return std::nullopt;
  }

  std::optional<std::uint64_t> tracepoint_id(std::string_view /*name*/) override {
    return kRuntimeTracepoint;
  }

  std::optional<bool> user_reads_allowed() override {
    const std::vector<Pmu>& pmus = kernel_.machine().pmus;
    return std::any_of(pmus.begin(), pmus.end(), [](const Pmu& pmu) { return pmu.user_reads; });
  }

  int background_release_error() override { return io_uring_errno; }

  int io_uring_errno = 0;

 private:
  FakeKernel& kernel_;
  pid_t last_pid_ = 100;
};

}  // namespace forge_stat::fake
