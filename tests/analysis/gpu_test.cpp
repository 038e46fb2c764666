#include <gtest/gtest.h>

#include <map>

#include "analysis/gpu/gpu_analyser.hpp"
#include "analysis/gpu/gpu_report.hpp"
#include "analysis/script.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "report/json.hpp"
#include "support/mentions.hpp"
#include "trace/read_trace.hpp"

namespace forge_stat::analysis {
namespace {

struct Followed {
  Followed() {
    analyser.model().on_job = [this](const GpuJob& job) { jobs.push_back(job); };
  }
  GpuReport finish(const trace::TraceFacts& facts = {}, const Focus& focus = {}) {
    return analyser.report(facts, focus, diagnostics).value();
  }

  GpuAnalyser analyser;
  std::vector<GpuJob> jobs;
  Diagnostics diagnostics;
};

// Made-up events in the names of Linux 6.17.
struct NewNames : Followed {
  void queue(std::uint64_t ns, int pid, const char* ring, int context,
             const char* device = "gpu0") {
    script.sample(queued, ns, 0, pid, {text(ring), text(device), number(context), number(1)});
  }
  void run(std::uint64_t ns, const char* ring, int context) {
    script.sample(ran, ns, 0, 99, {text(ring), text("gpu0"), number(context), number(1)});
  }
  void done(std::uint64_t ns, int context) {
    script.sample(finished, ns, 1, 0, {number(context), number(1)});
  }
  void depend(const trace::EventType& how, std::uint64_t ns, int context, int on) {
    script.sample(how, ns, 0, 99, {number(context), number(1), number(on), number(1)});
  }

  Script script{analyser};
  const std::vector<std::string> job_fields{"name", "dev", "fence_context", "fence_seqno"};
  const std::vector<std::string> dependency_fields{"fence_context", "fence_seqno", "ctx", "seqno"};
  const trace::EventType& queued = script.declare("gpu_scheduler:drm_sched_job_queue", job_fields);
  const trace::EventType& ran = script.declare("gpu_scheduler:drm_sched_job_run", job_fields);
  const trace::EventType& finished =
      script.declare("gpu_scheduler:drm_sched_job_done", {"fence_context", "fence_seqno"});
  const trace::EventType& added =
      script.declare("gpu_scheduler:drm_sched_job_add_dep", dependency_fields);
  const trace::EventType& blocked =
      script.declare("gpu_scheduler:drm_sched_job_unschedulable", dependency_fields);
};

TEST(Gpu, AJobExecutesFromThePreviousDoneAndBelongsToWhoeverQueuedIt) {
  NewNames gpu;
  gpu.queue(100, 7, "gfx", 11);
  gpu.run(110, "gfx", 11);
  gpu.queue(120, 8, "gfx", 21);
  gpu.run(150, "gfx", 21);
  gpu.done(500, 11);
  gpu.done(600, 21);
  const GpuReport report = gpu.finish();
  EXPECT_EQ(report.rings.at(0).load.execution.total_ns, 490U);
  EXPECT_EQ(report.rings[0].load.depth_max, 2U);
  EXPECT_EQ(report.rings[0].load.depth_mean, 880.0 / 500);
  const GpuReport::Client& second = report.clients.at(1);
  EXPECT_EQ(second.name.pid, 8);
  EXPECT_EQ(second.load.queued.total_ns, 30U);
  EXPECT_EQ(second.load.behind.total_ns, 350U);
  EXPECT_EQ(second.load.execution.total_ns, 100U);
}

TEST(Gpu, ABlockedJobSaysWhoseJobItWaitedFor) {
  // Context 10 is the scheduled fence of the job whose finished fence has 11. 77 is no job's.
  for (const auto& [on, ns] : std::map<int, std::uint64_t>{{11, 270}, {10, 70}, {77, 320}}) {
    NewNames gpu;
    gpu.queue(100, 7, "dma", 11);
    gpu.queue(120, 8, "gfx", 21);
    gpu.depend(gpu.added, 121, 21, on == 10 ? 11 : on);
    gpu.depend(gpu.blocked, 130, 21, on);
    gpu.run(200, "dma", 11);
    gpu.done(400, 11);
    gpu.run(450, "gfx", 21);
    gpu.done(460, 21);
    const GpuReport report = gpu.finish();
    const GpuReport::Blocker& blocker = report.clients.at(1).blockers.at(0);
    EXPECT_EQ(report.dependencies, 1U);
    EXPECT_EQ(blocker.ns, ns);
    EXPECT_EQ(blocker.ring, on == 77 ? "" : "dma");
    EXPECT_EQ(blocker.client.value_or(GpuClientName{-1}).pid, on == 77 ? -1 : 7);
  }
}

TEST(Gpu, AJobThatMayHaveWaitedBehindAnUnseenOneIsCountedApart) {
  NewNames gpu;
  gpu.queue(10, 7, "gfx", 5);
  gpu.run(20, "gfx", 5);
  gpu.queue(30, 7, "gfx", 7);
  gpu.run(40, "gfx", 7);
  gpu.done(300, 3);
  gpu.done(350, 5);
  gpu.done(420, 7);
  const GpuReport report = gpu.finish();
  EXPECT_EQ(report.cut_at_start, 2U);
  EXPECT_EQ(report.rings.at(0).load.execution.total_ns, 70U);
}

TEST(Gpu, JobsCutOffOrUnderWayDuringALossAreCountedApart) {
  NewNames gpu;
  gpu.done(10, 1);
  gpu.run(20, "gfx", 3);
  gpu.queue(25, 7, "gfx", 5);
  gpu.run(30, "gfx", 5);
  gpu.done(100, 3);
  gpu.done(150, 5);
  gpu.queue(200, 7, "gfx", 7);
  gpu.run(210, "gfx", 7);
  gpu.analyser.take({.kind = trace::Record::Kind::lost, .cpu = 1, .time_ns = 800});
  gpu.done(900, 7);
  gpu.queue(950, 7, "gfx", 9, "gpu1");
  const GpuReport report = gpu.finish();
  EXPECT_EQ((std::vector{report.cut_at_start, report.incomplete, report.cut_at_end}),
            (std::vector<std::uint64_t>{2, 1, 1}));
  ASSERT_EQ(report.rings.size(), 2U) << "one name on two devices";
  EXPECT_EQ(report.rings[0].load.execution.count, 1U);
  EXPECT_EQ(report.rings[0].load.execution.total_ns, 50U);
  EXPECT_EQ(gpu.diagnostics.size(), 1U);
}

TEST(Gpu, UseIsALowerBoundWhereAJobIsLeftOut) {
  NewNames gpu;
  gpu.queue(1000, 7, "gfx", 11);
  gpu.run(1000, "gfx", 11);
  gpu.queue(1000, 8, "dma", 21);
  gpu.run(1000, "dma", 21);
  gpu.queue(1000, 9, "video", 31);
  gpu.run(1000, "video", 31);
  gpu.done(1100, 21);
  gpu.done(1250, 11);
  gpu.queue(2000, 7, "gfx", 13);
  const auto section = gpu_section(gpu.finish());
  const Json rings = section->json().at("rings");
  const std::string printed = section->text();
  EXPECT_TRUE(mentions(printed, " >=25.0%"));
  EXPECT_TRUE(mentions(printed, " 10.0%"));
  EXPECT_TRUE(mentions(printed, "lower bound"));
  EXPECT_EQ(printed.find(" 0.0%"), std::string::npos);
  EXPECT_EQ(rings.at(0).at("jobs_left_out"), 1);
  EXPECT_EQ(rings.at(1).at("jobs_left_out"), 0);
  EXPECT_EQ(rings.at(1).at("lower_bound"), false);
  EXPECT_EQ(rings.at(2).at("utilisation"), nullptr);
}

TEST(Gpu, AStrayJobMayBelongToAnyRingThatHasFinishedNone) {
  NewNames gpu;
  gpu.queue(10, 7, "gfx", 11);
  gpu.run(10, "gfx", 11);
  gpu.done(100, 11);
  gpu.done(200, 3);
  gpu.queue(300, 8, "dma", 21);
  gpu.run(300, "dma", 21);
  gpu.done(310, 21);
  const GpuReport report = gpu.finish();
  EXPECT_FALSE(report.rings.at(0).load.partial);
  EXPECT_FALSE(report.clients.at(0).load.partial);
  EXPECT_TRUE(report.rings.at(1).load.partial);
  EXPECT_TRUE(report.clients.at(1).load.partial);
}

TEST(Gpu, TheBlockOfAJobThatIsLeftOutIsLeftOutToo) {
  NewNames gpu;
  gpu.queue(100, 7, "gfx", 11);
  gpu.depend(gpu.blocked, 110, 11, 77);
  gpu.run(200, "gfx", 11);
  gpu.analyser.take({.kind = trace::Record::Kind::lost, .cpu = 1, .time_ns = 250});
  gpu.done(300, 11);
  gpu.queue(400, 7, "gfx", 13);
  gpu.depend(gpu.blocked, 410, 13, 77);
  gpu.run(440, "gfx", 13);
  gpu.done(500, 13);
  const GpuReport::Client client = gpu.finish().clients.at(0);
  EXPECT_EQ(client.load.blocked_ns, 30U);
  EXPECT_EQ(client.blockers.at(0).ns, 30U);
  EXPECT_EQ(client.blockers[0].waits, 1U);
}

// truth.csv is the driver's own log. Its clock and the trace's differ by a constant.
TEST(Gpu, MatchesTheDriversLogJobByJob) {
  const std::string folder = FORGE_STAT_SOURCE_DIR "/tests/fixtures/gpu/";
  const std::string log = read_file(folder + "truth.csv").value();
  const auto lines = split(trim(log), '\n');
  for (const char* fixture : {"perf.data", "script.txt.xz"}) {
    SCOPED_TRACE(fixture);
    Followed gpu;
    const GpuReport report = gpu.finish(trace::read_trace(folder + fixture, gpu.analyser));
    ASSERT_EQ(gpu.jobs.size(), 85U);
    std::sort(gpu.jobs.begin(), gpu.jobs.end(),
              [](const auto& a, const auto& b) { return a.number < b.number; });
    for (const GpuJob& job : gpu.jobs) {
      const auto truth = split(lines.at(job.number + 1), ',');
      SCOPED_TRACE(lines[job.number + 1]);
      const auto column = [&](std::size_t i) { return parse_double(trim(truth[i])).value(); };
      EXPECT_EQ(job.client->pid, column(1));
      EXPECT_EQ(job.client->comm, truth[2]);
      EXPECT_EQ(job.ring->name, truth[3]);
      EXPECT_EQ(job.id, column(4));
      EXPECT_EQ(
          job.dependencies.empty() ? -1 : static_cast<double>(job.dependencies[0].job.value()),
          column(7));
      const std::array times{job.queued_ns, job.run_ns.value(), job.started_ns,
                             job.done_ns.value()};
      for (std::size_t i = 0; i < times.size(); ++i)
        EXPECT_NEAR(static_cast<double>(times[i]), column(9 + i), 20'000);
    }
    EXPECT_EQ(report.dependencies, 35U);
    EXPECT_NEAR(static_cast<double>(report.rings.at(0).load.execution.total_ns), 87.5e6, 0.2e6);
    EXPECT_NE(gpu_section(report)->text().find("compositor"), std::string::npos);
  }
}

// Feeds the events of one of Perfetto's text protos, which are other people's and so not ours to
// keep.
bool feed_perfetto(const std::string& name, trace::Sink& sink) {
  const auto proto = read_file(FORGE_STAT_SOURCE_DIR "/../shared/data/public/perfetto/" + name);
  if (!proto) return false;
  struct Event {
    std::string name;
    std::vector<std::string> fields;
    std::vector<trace::FieldValue> values;
  };
  std::map<std::uint64_t, Event> events;
  const auto tokens = words(*proto);
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at] != "timestamp:" || tokens[at + 2] != "pid:" ||
        !tokens[at + 4].starts_with("drm_"))
      continue;
    Event& event = events[parse_unsigned(tokens[at + 1]).value()] = {std::string(tokens[at + 4])};
    for (at += 6; tokens[at] != "}"; at += 2) {
      event.fields.emplace_back(tokens[at].substr(0, tokens[at].size() - 1));
      const auto value = parse_unsigned(tokens[at + 1]);
      event.values.push_back(value ? number(static_cast<std::int64_t>(*value))
                                   : text(tokens[at + 1]));
    }
  }
  Script script(sink);
  std::map<std::string, const trace::EventType*> types;
  for (const auto& [ns, event] : events) {
    const trace::EventType*& type = types[event.name];
    if (type == nullptr) type = &script.declare("gpu_scheduler:" + event.name, event.fields);
    script.sample(*type, ns, 0, 1, event.values);
  }
  return true;
}

TEST(Gpu, MatchesPerfettosFiveJobs) {
  Followed old_names;
  Followed new_names;
  if (!feed_perfetto("drm_sched.textproto", old_names.analyser) ||
      !feed_perfetto("drm_sched_617.textproto", new_names.analyser)) {
    GTEST_SKIP() << "Perfetto's test data is not beside the checkout.";
  }
  std::vector<std::uint64_t> seen;
  for (const GpuJob& job : old_names.jobs)
    seen.insert(seen.end(), {job.started_ns, *job.done_ns - job.started_ns});
  EXPECT_EQ(seen, (std::vector<std::uint64_t>{9246165349383, 4729073, 9246170078456, 3941571,
                                              9246174020027, 25156, 9246181933273, 4726312}));
  const GpuReport::Load load = new_names.finish().rings.at(0).load;
  EXPECT_EQ(load.queued.total_ns, 7915U);
  EXPECT_EQ(load.execution.total_ns, 209'686U);
}

TEST(Gpu, AProcessKeepsANameThatStartsWithAColon) {
  NewNames gpu;
  gpu.analyser.take({.kind = trace::Record::Kind::comm, .pid = 7, .tid = 7, .comm = ":game"});
  gpu.analyser.take({.kind = trace::Record::Kind::comm, .pid = 7, .tid = 8, .comm = "submit"});
  const std::vector values{text("gfx"), text("gpu0"), number(11), number(1)};
  gpu.analyser.take(
      {.cpu = 0, .pid = 7, .tid = 8, .time_ns = 5, .event = &gpu.queued, .parsed = values});
  EXPECT_EQ(gpu.finish().clients.at(0).name.comm, ":game");
}

TEST(Gpu, TellsTheTargetsClientsFromTheOthers) {
  NewNames gpu;
  gpu.analyser.take({.kind = trace::Record::Kind::fork,
                     .pid = 8,
                     .tid = 8,
                     .parent_pid = 7,
                     .parent_tid = 7,
                     .time_ns = 1});
  for (const int pid : {7, 8, 9}) gpu.queue(100, pid, "gfx", 10 * pid);
  const GpuReport report =
      gpu.finish({}, {.pids = {7}, .target = {Coverage::Kind::processes, true, "process 7"}});
  ASSERT_EQ(report.clients.size(), 3U);
  for (const GpuReport::Client& client : report.clients)
    EXPECT_EQ(client.covered, client.name.pid != 9);
  const std::string printed = gpu_section(report)->text();
  EXPECT_TRUE(mentions(printed, "Covers process 7 as clients"));
  const std::size_t others = printed.find("   other client");
  EXPECT_LT(printed.find(":8:8"), others);
  EXPECT_TRUE(mentions(printed.substr(others), ":9:9"));
}

}  // namespace
}  // namespace forge_stat::analysis
