#include <gtest/gtest.h>

#include <sys/eventfd.h>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "session/session.hpp"
#include "support/temp_folder.hpp"

namespace forge_stat::session {
namespace {

// Writes down what the run loop tells it.
class Logger final : public Instrument {
 public:
  explicit Logger(std::string& log) : log_(log) {}

  void open(const attach::Target& /*target*/) override { log_ += "open "; }
  void attach(const RunStart& run) override {
    log_ += run.on_exec && run.command != nullptr ? "attach " : "attach-late ";
    eventfd_write(wake_.get(), 1);
  }
  void start() override { log_ += "start "; }
  void stop() override { log_ += "stop "; }
  void add_descriptors(std::vector<pollfd>& fds) const override {
    fds.push_back({wake_.get(), POLLIN, 0});
  }
  void on_ready() override {
    eventfd_t value = 0;
    eventfd_read(wake_.get(), &value);
    log_ += "ready ";
  }
  void add_to(Interval& interval) override {
    interval.text = fmt::format("{} row", interval.table.rows.size());
  }
  void detach(RunOutcome& /*outcome*/) override { log_ += "detach "; }
  void finish(Result& result) override {
    log_ += fmt::format("finish-{}", result.run_elapsed_ns.size());
  }

 private:
  std::string& log_;
  Fd wake_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
};

class LoggerRequest final : public InstrumentRequest {
 public:
  explicit LoggerRequest(std::string& log) : log_(log) {}
  FlagSection flags(EventOptions& /*events*/) override { return {}; }
  [[nodiscard]] bool wanted(const Spec& /*spec*/) const override { return true; }
  [[nodiscard]] std::unique_ptr<Instrument> make(const Spec&, const kernel::Machine&,
                                                 const attach::Target&,
                                                 const count::Plan&) const override {
    return std::make_unique<Logger>(log_);
  }

 private:
  std::string& log_;
};

struct Intervals final : RunObserver {
  std::vector<std::string> texts;
  void on_interval(const Interval& interval) override { texts.push_back(interval.text); }
};

class Sessions : public testing::Test {
 protected:
  Sessions() {
    spec.command = {"sleep", "0.3"};
    spec.events.arguments.push_back({.text = "duration_time"});
    spec.instruments.push_back(std::make_unique<LoggerRequest>(log));
  }

  Outcome run() {
    const kernel::Machine machine{kernel::linux_kernel(), Roots()};
    Session session(spec, machine);
    session.prepare();
    session.open();
    return session.run(intervals);
  }

  Spec spec;
  std::string log;
  Intervals intervals;
};

TEST_F(Sessions, ANewInstrumentTakesPartInEveryRunButTheWarmUps) {
  spec.repeat = {.runs = 2, .warmups = 1};
  const Outcome outcome = run();
  EXPECT_EQ(log, "open attach start ready stop detach attach start ready stop detach finish-2");
  EXPECT_TRUE(outcome.succeeded);
  EXPECT_GE(outcome.result.value().table.rows.at(0).count.value, 300 * kMillisecond);
}

TEST_F(Sessions, AnInstrumentAddsToEachIntervalAfterTheCounters) {
  spec.command = {"sleep", "60"};
  spec.window = {.interval = 20 * kMillisecond, .interval_count = 3};
  const Outcome outcome = run();
  EXPECT_EQ(intervals.texts, std::vector<std::string>(3, "1 row"));
  EXPECT_EQ(outcome.result.value().scope, (Scope{.interval_ms = 20, .interval_count = 3}));
}

// What --gpu plans to sample on a kernel that has these tracepoints.
std::string gpu_plan_with(const std::vector<std::string>& tracepoints) {
  const TempFolder tracefs;
  for (const std::string& name : tracepoints) tracefs.write("events/" + name + "/id", "65000");
  Spec spec;
  spec.command = {"true"};
  for (const auto& instrument : spec.instruments) {
    for (const Flag& flag : instrument->flags(spec.events).flags) {
      if (flag.name == "gpu") flag.apply({"--gpu"});
    }
  }
  const kernel::Machine machine{kernel::linux_kernel(), {.tracefs = tracefs.path()}};
  return Session(spec, machine).explain();
}

TEST(LiveGpu, SamplesAmdgpusEventsOnlyForWantOfTheSchedulers) {
  std::vector<std::string> tracepoints{"dma_fence/dma_fence_signaled"};
  EXPECT_EQ(gpu_plan_with(tracepoints).find("dma_fence"), std::string::npos);
  tracepoints.insert(tracepoints.end(), {"amdgpu/amdgpu_cs_ioctl", "amdgpu/amdgpu_sched_run_job"});
  const std::string plan = gpu_plan_with(tracepoints);
  for (const char* event : {"amdgpu_cs_ioctl", "amdgpu_sched_run_job", "dma_fence_signaled"})
    EXPECT_NE(plan.find(event), std::string::npos) << plan;
  tracepoints.emplace_back("gpu_scheduler/drm_sched_job");
  EXPECT_EQ(gpu_plan_with(tracepoints).find("amdgpu"), std::string::npos);
}

}  // namespace
}  // namespace forge_stat::session
