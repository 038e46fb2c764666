// Real ftrace recordings, against trace-cmd's counts (answers.txt) and the driver's log
// (truth.csv).

#include <gtest/gtest.h>

#include <filesystem>
#include <map>

#include "analysis/gpu/gpu_analyser.hpp"
#include "analysis/sched/sched_analyser.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "support/run_program.hpp"
#include "support/temp_folder.hpp"
#include "trace/read_trace.hpp"
#include "trace/time_cut.hpp"

namespace forge_stat::analysis {
namespace {

struct FtraceForm {
  std::string folder;
  std::string file;
  std::int64_t precision_ns = 500;
  bool uses_plugins = false;  // They print R+ as R, and some print I as W and Z as X.
  bool relative = false;      // Its times start elsewhere.

  [[nodiscard]] std::string beside(std::string_view name) const {
    return fmt::format("{}/tests/fixtures/ftrace/{}/{}", FORGE_STAT_SOURCE_DIR, folder, name);
  }
  [[nodiscard]] std::string path() const { return beside(file); }
};

std::vector<FtraceForm> ftrace_forms(std::initializer_list<std::string_view> folders) {
  std::vector<FtraceForm> forms{{"gpu", "trace-v7-zstd.dat", 0},
                                {"gpu", "trace-v6.dat.xz", 0},
                                {"gpu", "report-noplugins-ns.txt.xz", 0},
                                {"gpu", "report-raw.txt.xz"},
                                {"gpu", "report.txt.xz", 500, true},
                                {"gpu", "report-3.3.txt.xz", 500, true},
                                {"gpu", "trace.txt.xz"},
                                {"gpu", "trace-tgid.txt.xz"},
                                {"gpu", "trace-noirq.txt.xz"},
                                {"gpu", "trace-latency.txt.xz", 1000, false, true},
                                {"instance", "trace.dat", 0},
                                {"instance", "report.txt.xz", 500, true},
                                {"overrun", "trace.dat", 0},
                                {"overrun", "trace.txt.xz"},
                                {"overrun", "report.txt.xz", 500, true},
                                {"pipe", "trace_pipe.txt.xz"}};
  std::erase_if(forms,
                [&](const auto& form) { return std::ranges::count(folders, form.folder) == 0; });
  return forms;
}

std::int64_t apart(std::uint64_t a, std::uint64_t b) {
  return std::abs(static_cast<std::int64_t>(a - b));
}

// Counts in the words of answers.txt.
struct FtraceTally final : trace::Sink {
  explicit FtraceTally(bool in_order) : ordered(in_order) {}
  [[nodiscard]] bool needs_order() const override { return ordered; }
  bool declare(const trace::EventType& /*event*/) override { return true; }

  void take(const trace::Record& record) override {
    if (record.kind != trace::Record::Kind::sample) return;
    const std::string& name = record.event->name;
    ++counts["events"];
    ++counts["event " + name.substr(name.find(':') + 1)];
    ++counts[fmt::format("cpu {}", record.cpu)];
    first_ns = std::min(first_ns, record.time_ns);
    last_ns = std::max(last_ns, record.time_ns);
    first_ns_of_cpu.try_emplace(record.cpu, record.time_ns);
    if (name != "sched:sched_switch") return;
    static const std::map<std::string_view, int> bits{{"R", 0},  {"S", 1},   {"D", 2},
                                                      {"Z", 32}, {"I", 128}, {"R+", 256}};
    const auto state = bits.find(record.value(*record.event->field("prev_state")).text);
    ++counts[fmt::format("prev_state {}", state != bits.end() ? state->second : -1)];
  }

  bool ordered;
  std::map<std::string, std::uint64_t> counts;
  std::map<int, std::uint64_t> first_ns_of_cpu;
  std::uint64_t first_ns = UINT64_MAX;
  std::uint64_t last_ns = 0;
};

SchedReport ftrace_sched(const std::string& path) {
  SchedAnalyser analyser;
  Diagnostics diagnostics;
  return analyser.report(trace::read_trace(path, analyser), {}, diagnostics).value();
}

struct FtraceJobs {
  explicit FtraceJobs(const FtraceForm& form) {
    analyser.model().on_job = [this](const GpuJob& job) { jobs.push_back(job); };
    Diagnostics diagnostics;
    report = analyser.report(trace::read_trace(form.path(), analyser), {}, diagnostics).value();
  }

  GpuAnalyser analyser;
  std::vector<GpuJob> jobs;
  GpuReport report;
};

TEST(Ftrace, EveryRecordingGivesItsAnswers) {
  for (const FtraceForm& form : ftrace_forms({"gpu", "instance", "overrun"})) {
    const std::string text = read_file(form.beside("answers.txt")).value();
    std::map<std::string, std::uint64_t> answers;
    for (const std::string_view line : split(trim(text), '\n')) {
      const std::size_t last = line.rfind(' ');
      answers[std::string(line.substr(0, last))] =
          parse_unsigned(line.substr(last + 1)).value_or(0);
    }
    for (const bool ordered : {false, true}) {
      SCOPED_TRACE(form.path());
      FtraceTally tally(ordered);
      const trace::TraceFacts facts = trace::read_trace(form.path(), tally);
      for (const auto& [key, count] : tally.counts) {
        if (form.uses_plugins && key.starts_with("prev_state")) continue;
        EXPECT_EQ(count, answers[key]) << key;
      }
      EXPECT_EQ(tally.counts["events"], answers.at("events"));
      EXPECT_EQ(facts.lost, answers.at("lost"));
      EXPECT_FALSE(facts.hides_loss || facts.truncated);
      EXPECT_EQ(facts.diagnostics.size(), facts.lost > 0 ? 1U : 0U);
      EXPECT_LE(
          apart(tally.last_ns - tally.first_ns, answers.at("last_ns") - answers.at("first_ns")),
          2 * form.precision_ns);
      if (form.relative) continue;
      EXPECT_LE(apart(tally.first_ns, answers.at("first_ns")), form.precision_ns);
    }
    EXPECT_EQ(ftrace_sched(form.path()).gaps,
              answers.at("switches_that_disagree_with_the_one_before"));
    if (form.folder == "overrun") continue;
    const FtraceJobs gpu(form);
    EXPECT_EQ(gpu.jobs.size(), answers.at("jobs"));
    EXPECT_EQ(gpu.report.dependencies, 35U);
    ASSERT_EQ(gpu.report.rings.size(), 3U);
    for (const GpuReport::Ring& ring : gpu.report.rings) {
      const std::string key = fmt::format("busy_ns {} ", ring.name);
      const std::uint64_t busy = std::stoull(text.substr(text.find(key) + key.size()));
      EXPECT_LE(apart(ring.load.execution.total_ns, busy), 35 * form.precision_ns) << key;
    }
  }
}

TEST(Ftrace, TracePipeCountsWhatItLost) {
  FtraceTally tally(true);
  EXPECT_EQ(trace::read_trace(ftrace_forms({"pipe"})[0].path(), tally).lost, 75U + 843U);
  EXPECT_EQ(tally.counts["events"], 443U);
}

TEST(Ftrace, TheTenFormsGiveTheSameSchedulerReport) {
  const std::vector<FtraceForm> forms = ftrace_forms({"gpu"});
  ASSERT_EQ(forms.size(), 10U);
  const SchedReport exact = ftrace_sched(forms[0].path());
  ASSERT_EQ(exact.tasks.size(), 12U);
  for (const FtraceForm& form : forms) {
    SCOPED_TRACE(form.file);
    const SchedReport report = ftrace_sched(form.path());
    ASSERT_EQ(report.tasks.size(), exact.tasks.size());
    for (const SchedReport::Task& task : report.tasks) {
      const auto same = std::ranges::find(exact.tasks, task.name.tid,
                                          [](const auto& other) { return other.name.tid; });
      ASSERT_NE(same, exact.tasks.end());
      SCOPED_TRACE(same->name.comm);
      EXPECT_EQ(task.name.comm, same->name.comm);
      EXPECT_EQ(task.switches_in, same->switches_in);
      EXPECT_EQ(task.waits.count, same->waits.count);
      EXPECT_EQ(task.migrations, same->migrations);
      const auto slack = 2 * form.precision_ns * static_cast<std::int64_t>(task.switches_in + 1);
      EXPECT_LE(apart(task.run_ns, same->run_ns), slack);
      EXPECT_LE(apart(task.waits.total_ns, same->waits.total_ns), slack);
      EXPECT_LE(apart(task.sleep_ns, same->sleep_ns), slack);
      EXPECT_LE(apart(task.blocked_ns, same->blocked_ns), slack);
      EXPECT_LE(apart(task.unknown_ns, same->unknown_ns), slack);
    }
  }
}

// After an overrun too, each job that is reported must be right.
TEST(Ftrace, JobsMatchTheDriversLogOneByOne) {
  for (const FtraceForm& form : ftrace_forms({"gpu", "instance", "overrun", "pipe"})) {
    SCOPED_TRACE(form.path());
    const std::string log = read_file(form.beside("truth.csv")).value();
    const bool whole = form.folder == "gpu" || form.folder == "instance";
    const FtraceJobs gpu(form);
    ASSERT_GE(gpu.jobs.size(), whole ? 85U : 10U);
    std::map<std::string, std::vector<std::string_view>> by_ring_and_id;
    for (const std::string_view line : split(trim(log), '\n')) {
      const auto truth = split(trim(line), ',');
      by_ring_and_id[fmt::format("{} {}", truth[3], truth[4])] = truth;
    }
    std::optional<std::uint64_t> clock_offset;
    if (!form.relative && form.folder != "instance") clock_offset = 0;
    std::map<std::uint64_t, std::string_view> numbers_in_log;
    for (const GpuJob& job : gpu.jobs) {
      const auto& truth = by_ring_and_id.at(fmt::format("{} {}", job.ring->name, job.id));
      SCOPED_TRACE(truth[0]);
      numbers_in_log[job.number] = truth[0];
      EXPECT_EQ(std::to_string(job.client->pid), truth[1]);
      EXPECT_EQ(job.client->comm, truth[2]);
      if (whole) {
        EXPECT_EQ(
            job.dependencies.empty() ? "-1" : numbers_in_log.at(job.dependencies[0].job.value()),
            truth[7]);
      }
      const std::array times{job.queued_ns, *job.run_ns, job.started_ns, *job.done_ns};
      for (std::size_t i = 0; i < times.size(); ++i) {
        const std::uint64_t logged = parse_unsigned(truth[9 + i]).value();
        if (!clock_offset) clock_offset = times[i] - logged;
        EXPECT_LE(apart(times[i] - *clock_offset, logged),
                  form.folder == "instance" ? 50'000 : 20'000);
      }
    }
  }
}

TEST(Ftrace, TheTimeBeforeAnOverrunCpuStartsIsNeitherIdleNorAWait) {
  for (const FtraceForm& form : ftrace_forms({"overrun", "pipe"})) {
    SCOPED_TRACE(form.path());
    FtraceTally tally(true);
    trace::read_trace(form.path(), tally);
    const std::uint64_t whole_from_ns = tally.first_ns_of_cpu.at(1);
    ASSERT_GT(whole_from_ns - tally.first_ns, 50'000'000U);
    const SchedReport sched = ftrace_sched(form.path());
    EXPECT_GE(sched.cpus.at(1).unknown_ns, whole_from_ns - tally.first_ns);
    EXPECT_LT(sched.cpus.at(0).unknown_ns, 2'000'000U);
    for (const SchedReport::Task& task : sched.tasks) {
      EXPECT_TRUE(task.waits.count == 0 || task.worst_wait_at_ns >= whole_from_ns);
      EXPECT_LE(task.sleep_ns + task.blocked_ns, tally.last_ns - whole_from_ns);
    }
    const FtraceJobs gpu(form);
    EXPECT_EQ(gpu.report.window_ns, tally.last_ns - whole_from_ns);
    for (const GpuReport::Ring& ring : gpu.report.rings) {
      EXPECT_TRUE(ring.name == "comp_1.0.0" || ring.load.depth_max <= 2) << ring.name;
    }

    // A part that lies wholly inside the gap.
    SchedAnalyser analyser;
    trace::TimeCut cut(analyser, 10'000'000, 30'000'000);
    Diagnostics diagnostics;
    const SchedReport part =
        analyser.report(trace::read_trace(form.path(), cut), {}, diagnostics).value();
    EXPECT_EQ(part.cpus.at(1).idle_ns + part.cpus.at(1).busy_ns, 0U);
    for (const SchedReport::Task& task : part.tasks) EXPECT_EQ(task.waits.count, 0U);
  }
}

TEST(Ftrace, ReadsTheRecordingOfGpuvis) {
  const std::string zip = FORGE_STAT_SOURCE_DIR "/../shared/data/public/gpuvis/amdgpu_trace.zip";
  if (!std::filesystem::exists(zip)) GTEST_SKIP() << "there is no " << zip;
  const TempFolder folder;
  if (run_program({{"python3", "-m", "zipfile", "-e", zip, folder.path()}}).status != 0) {
    GTEST_SKIP() << "python3 could not unpack " << zip;
  }
  const std::string path = folder / "traces_x/amdgpu.dat";
  FtraceTally tally(true);
  const trace::TraceFacts facts = trace::read_trace(path, tally);
  EXPECT_EQ(tally.counts["events"], 53'507U);
  EXPECT_EQ(tally.counts["event sched_switch"], 43'806U);
  EXPECT_EQ(tally.counts["event amdgpu_cs_ioctl"], 755U);
  EXPECT_EQ(tally.counts["event amdgpu_sched_run_job"], 693U);
  EXPECT_EQ(tally.counts["event dma_fence_signaled"], 1'976U);
  EXPECT_FALSE(facts.hides_pids);
  // Its CPUs start up to 1.2 s apart, and only the kernel's statistics show that events are
  // missing.
  EXPECT_TRUE(facts.hides_loss);
  const SchedReport sched = ftrace_sched(path);
  for (const SchedReport::Cpu& cpu : sched.cpus) {
    EXPECT_GE(cpu.unknown_ns, tally.first_ns_of_cpu.at(cpu.cpu) - tally.first_ns);
  }
  const auto thread =
      std::ranges::find_if(sched.tasks, [](const auto& task) { return task.name.tid == 1849; });
  ASSERT_NE(thread, sched.tasks.end());
  EXPECT_EQ(thread->name.pid, 1834);
}

}  // namespace
}  // namespace forge_stat::analysis
