#include <gmock/gmock.h>

#include <map>

#include "analysis/gpu/gpu_analyser.hpp"
#include "analysis/script.hpp"
#include "base/file.hpp"
#include "report/json.hpp"
#include "support/run_program.hpp"
#include "support/temp_folder.hpp"
#include "trace/read_trace.hpp"

namespace forge_stat::analysis {
namespace {

// Fires the events of a job in the kernel's order. Each is declared at its first sample, as in
// text.
class Amdgpu {
 public:
  // `scheduler` has a letter for each of the scheduler's events that is recorded: q, r and d.
  Amdgpu(std::string scheduler, bool new_names)
      : scheduler_(std::move(scheduler)), new_names_(new_names) {}

  void queue(std::uint64_t ns, int pid, int job) {
    own("amdgpu:amdgpu_cs_ioctl", ns, pid, job);
    shared('q', new_names_ ? "drm_sched_job_queue" : "drm_sched_job", ns, pid, job);
  }
  void run(std::uint64_t ns, int job) {
    shared('r', new_names_ ? "drm_sched_job_run" : "drm_run_job", ns, 99, job);
    own("amdgpu:amdgpu_sched_run_job", ns, 99, job);
    signal(ns, kContext - 1, job);
  }
  void done(std::uint64_t ns, int job) {
    signal(ns, 0, job);  // The hardware's own fence.
    shared('d', new_names_ ? "drm_sched_job_done" : "drm_sched_process_job", ns, 0, job);
    signal(ns, kContext, job);
  }
  void signal(std::uint64_t ns, int context, int seqno) {
    fire("dma_fence:dma_fence_signaled", {"context", "seqno"}, ns, 0,
         {number(context), number(seqno)});
  }

  GpuAnalyser analyser;
  Diagnostics diagnostics;

 private:
  static constexpr int kContext = 11;

  void own(const char* event, std::uint64_t ns, int pid, int job) {
    fire(event, {"timeline", "context", "seqno", new_names_ ? "num_ibs" : "sched_job_id"}, ns, pid,
         {text("gfx"), number(kContext), number(job), number(500 + job)});
  }
  void shared(char step, const std::string& event, std::uint64_t ns, int pid, int job) {
    if (scheduler_.find(step) == std::string::npos) return;
    if (new_names_) {
      fire("gpu_scheduler:" + event, {"name", "dev", "fence_context", "fence_seqno"}, ns, pid,
           {text("gfx"), text("gpu0"), number(kContext), number(job)});
    } else {
      fire("gpu_scheduler:" + event, {"name", "id", "fence"}, ns, pid,
           {text("gfx"), number(500 + job), number(0x1000 * (1 + job % 2))});
    }
  }
  void fire(const std::string& event, const Names& fields, std::uint64_t ns, int pid,
            const std::vector<trace::FieldValue>& values) {
    const trace::EventType*& type = types_[event];
    if (type == nullptr) type = &script_.declare(event, fields);
    script_.sample(*type, ns, 0, pid, values);
  }

  std::string scheduler_;
  bool new_names_;
  Script script_{analyser};
  std::map<std::string, const trace::EventType*> types_;
};

TEST(Amdgpu, CountsEachJobOnceWhateverElseIsRecorded) {
  for (const bool new_names : {false, true}) {
    for (const char* scheduler : {"", "q", "r", "d", "qr", "qd", "rd", "qrd"}) {
      SCOPED_TRACE(fmt::format("'{}', new names: {}", scheduler, new_names));
      Amdgpu gpu(scheduler, new_names);
      gpu.queue(100, 7, 1);
      gpu.run(110, 1);
      gpu.queue(120, 8, 2);
      gpu.run(150, 2);
      gpu.done(500, 1);
      gpu.queue(550, 7, 3);
      gpu.done(600, 2);
      gpu.run(700, 3);
      gpu.done(730, 3);
      gpu.queue(800, 8, 4);
      const GpuReport report = gpu.analyser.report({}, {}, gpu.diagnostics).value();
      ASSERT_EQ(report.rings.size(), 1U);
      const GpuReport::Load& load = report.rings[0].load;
      EXPECT_EQ(load.execution.count, 3U);
      EXPECT_EQ(load.execution.total_ns, 390U + 100 + 30);
      EXPECT_EQ(load.queued.total_ns, 10U + 30 + 150);
      EXPECT_EQ(load.depth_max, 2U);
      EXPECT_EQ(report.clients.at(1).name.pid, 8);
      EXPECT_EQ(report.clients[1].load.behind.total_ns, 350U);
      EXPECT_THAT((std::vector{report.cut_at_start, report.incomplete, report.cut_at_end}),
                  testing::ElementsAre(0, 0, 1));
    }
  }
}

TEST(Amdgpu, AJobFromBeforeTheTraceIsCountedApartAndDelaysTheNext) {
  for (const char* scheduler : {"", "qrd"}) {
    Amdgpu gpu(scheduler, false);
    gpu.run(10, 1);
    gpu.queue(20, 7, 2);
    gpu.run(30, 2);
    gpu.done(100, 1);
    gpu.done(150, 2);
    const GpuReport report = gpu.analyser.report({}, {}, gpu.diagnostics).value();
    EXPECT_EQ(report.rings.at(0).load.execution.total_ns, 50U);
    EXPECT_THAT((std::vector{report.cut_at_start, report.incomplete, report.cut_at_end}),
                testing::ElementsAre(1, 0, 0));
  }
}

TEST(Amdgpu, JobsThatALaterOnePassesAreInDoubtAndMakeNoPeak) {
  Amdgpu gpu("", false);
  for (const int job : {1, 2, 3}) gpu.queue(10 * job, 7, job);
  gpu.run(40, 2);
  gpu.run(50, 3);
  gpu.done(60, 3);
  const GpuReport report = gpu.analyser.report({}, {}, gpu.diagnostics).value();
  EXPECT_EQ(report.rings.at(0).load.execution.count, 1U);
  EXPECT_EQ(report.rings[0].load.depth_max, 1U);
  EXPECT_THAT((std::vector{report.cut_at_start, report.incomplete, report.cut_at_end}),
              testing::ElementsAre(0, 2, 0));
}

TEST(Amdgpu, ItsEventsAloneLeaveBlockingUnknown) {
  for (const bool alone : {true, false}) {
    Amdgpu gpu(alone ? "" : "qrd", true);
    int drawn = 0;
    gpu.analyser.model().on_close = [&](const Fence&, const GpuJob&) { ++drawn; };
    gpu.queue(100, 7, 1);
    gpu.run(110, 1);
    gpu.done(500, 1);
    const auto section = gpu_section(gpu.analyser.report({}, {}, gpu.diagnostics).value());
    const Json none = alone ? Json() : Json(0);
    EXPECT_EQ(section->json().at("dependencies"), none);
    EXPECT_EQ(section->json().at("rings").at(0).at("blocked_ns"), none);
    EXPECT_EQ(section->text().find("0 dependencies") == std::string::npos, alone);
    EXPECT_EQ(drawn, 1);
  }
}

TEST(Amdgpu, FencesAloneMakeNoReport) {
  Amdgpu gpu("", false);
  gpu.signal(10, 11, 1);
  EXPECT_FALSE(gpu.analyser.report({}, {}, gpu.diagnostics));
}

TEST(Amdgpu, FindsTheJobsOfGpuvissRecording) {
  const std::string zip = FORGE_STAT_SOURCE_DIR "/../shared/data/public/gpuvis/amdgpu_trace.zip";
  if (!file_exists(zip)) GTEST_SKIP() << "gpuvis's recording is not beside the checkout.";
  const TempFolder folder;
  ASSERT_EQ(run_program({{"python3", "-m", "zipfile", "-e", zip, folder.path()}}).status, 0);

  struct ByThread final : trace::ForwardingSink {
    using ForwardingSink::ForwardingSink;
    void take(const trace::Record& record) override {
      if (!record.comm.empty()) names[record.tid] = record.comm;
      ForwardingSink::take(record);
    }
    std::map<int, std::string> names;
  };
  GpuAnalyser analyser;
  ByThread threads(analyser);
  std::map<std::string, int> jobs;
  analyser.model().on_job = [&](const GpuJob& job) {
    ++jobs[job.ring->name + " " + threads.names[job.tid]];
  };
  trace::read_trace(folder / "traces_x/amdgpu.dat", threads);
  EXPECT_EQ(jobs,
            (std::map<std::string, int>{{"gfx RenderThread", 426}, {"gfx amdgpu_cs:0", 213}}));
}

}  // namespace
}  // namespace forge_stat::analysis
