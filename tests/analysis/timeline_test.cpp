#include <gtest/gtest.h>

#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "analysis/schedule.hpp"
#include "base/format.hpp"
#include "report/timeline/timeline_writer.hpp"
#include "trace/read_trace.hpp"

namespace forge_stat::analysis {
namespace {

// Keeps what it is told, and fails if a task or a CPU does two things at once.
class Drawing final : public report::TimelineWriter {
 public:
  struct Row {
    std::map<State, std::uint64_t> ns;
    std::vector<std::uint64_t> starts;
    std::uint64_t end_ns = 0;

    void add(State state, std::uint64_t from_ns, std::uint64_t to_ns) {
      EXPECT_GE(from_ns, std::exchange(end_ns, to_ns));
      EXPECT_LT(from_ns, to_ns);
      ns[state] += to_ns - from_ns;
      starts.push_back(from_ns);
    }
  };
  using Run = std::tuple<report::TaskIndex, int, std::uint64_t, std::uint64_t>;

  void task_slice(const TaskSlice& slice) override {
    tasks[slice.task].add(slice.state, slice.from_ns, slice.to_ns);
    if (slice.state == State::running) {
      runs_of_tasks.emplace(slice.task, slice.cpu, slice.from_ns, slice.to_ns);
    }
  }
  void cpu_slice(int cpu, State state, report::TaskIndex task, std::uint64_t from_ns,
                 std::uint64_t to_ns) override {
    cpus[cpu].add(state, from_ns, to_ns);
    if (state == State::running) runs_of_cpus.emplace(task, cpu, from_ns, to_ns);
  }
  void queue_slice(int cpu, report::TaskIndex task, std::uint64_t from_ns,
                   std::uint64_t to_ns) override {
    stays[task].add(State::waiting, from_ns, to_ns);
    queued_ns[cpu] += to_ns - from_ns;
  }
  void queue_event(const QueueEvent& event) override {
    QueueEvent& last = loads[event.cpu];
    load_area[event.cpu] += last.load * (event.time_ns - last.time_ns);
    last = event;
  }
  void wakeup(std::uint64_t, report::TaskIndex, report::TaskIndex) override {}
  void life_event(std::uint64_t, report::TaskIndex, Life) override {}
  void sample(const Sample&) override {}
  void region(report::TaskIndex, std::string_view, std::size_t, std::uint64_t,
              std::uint64_t) override {}
  void rename(std::uint64_t, report::TaskIndex, std::string_view, std::string_view) override {}
  void gpu_job(const Job& job) override {
    if (job.to_ns > job.from_ns) ring.emplace_back(State::running, job.from_ns, job.to_ns);
  }
  void ring_unknown(std::string_view, std::string_view, std::uint64_t from_ns,
                    std::uint64_t to_ns) override {
    ring.emplace_back(State::unknown, from_ns, to_ns);
  }
  void counter(std::string_view, std::uint64_t, std::uint64_t, std::optional<double>) override {}
  Diagnostics finish(const Ending&) override { return {}; }

  void expect_agreement(const SchedReport& report, const Ending& ending) {
    using Totals = std::multiset<std::array<std::uint64_t, 4>>;
    const auto id = [](const report::TaskName& name) {
      return static_cast<std::uint64_t>(*name.tid);
    };
    Totals reported;
    Totals drawn;
    for (const SchedReport::Task& task : report.tasks) {
      if (task.run_ns + task.waits.total_ns + task.unknown_ns == 0) continue;
      reported.insert({id(task.name), task.run_ns, task.waits.total_ns, task.unknown_ns});
    }
    for (auto& [task, row] : tasks) {
      drawn.insert({id(ending.tasks.at(task).name), row.ns[State::running], row.ns[State::waiting],
                    row.ns[State::unknown]});
    }
    EXPECT_FALSE(drawn.empty());
    EXPECT_EQ(drawn, reported);
    for (const SchedReport::Cpu& cpu : report.cpus) {
      auto& ns = cpus[cpu.cpu].ns;
      EXPECT_EQ(std::tuple(ns[State::running], ns[State::idle], ns[State::unknown]),
                std::tuple(cpu.busy_ns, cpu.idle_ns, cpu.unknown_ns));
    }
    // A task's slices do not overlap, so then it is never on two CPUs at once.
    if (!report.switches_only) {
      EXPECT_EQ(runs_of_cpus, runs_of_tasks);
    }
  }

  std::map<report::TaskIndex, Row> tasks;
  std::map<report::TaskIndex, Row> stays;
  std::map<int, Row> cpus;
  std::set<Run> runs_of_tasks;
  std::set<Run> runs_of_cpus;
  std::map<int, QueueEvent> loads;
  std::map<int, std::uint64_t> load_area;
  std::map<int, std::uint64_t> queued_ns;
  std::vector<std::tuple<State, std::uint64_t, std::uint64_t>> ring;
};

TEST(Timeline, SlicesAddUpToTheReportAndNeverOverlapWhateverIsMissing) {
  for (unsigned seed = 0; seed < 120; ++seed) {
    SCOPED_TRACE(seed);
    Drawing drawing;
    Simulation truth(seed, seed % 30, &drawing);
    drawing.expect_agreement(truth.trace.report, truth.trace.feed->ending({}, {}));
  }
}

TEST(Timeline, QueuesAreThoseOfTheSimulatedScheduler) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    Drawing drawing;
    const Simulation truth(seed, 0, &drawing);
    for (int cpu = 0; cpu < Simulation::kCpus; ++cpu) {
      drawing.queue_event({.cpu = cpu, .time_ns = truth.now});
      EXPECT_EQ(drawing.load_area[cpu], truth.load_area[cpu]);
      EXPECT_EQ(drawing.queued_ns[cpu], truth.load_area[cpu] - truth.busy[cpu]);
    }
  }
}

TEST(Timeline, SlicesOfEveryKindOfRecordingAddUpToTheReport) {
  for (const std::string fixture : {"perf.data", "script.txt.xz", "collect.tar.xz"}) {
    SCOPED_TRACE(fixture);
    Drawing drawing;
    SchedAnalyser analyser;
    GpuAnalyser gpu;
    TimelineFeed feed(drawing, analyser, gpu);
    Diagnostics diagnostics;
    const trace::TraceFacts facts =
        trace::read_trace(FORGE_STAT_SOURCE_DIR "/tests/fixtures/sched/" + fixture, analyser);
    const SchedReport report = analyser.report(facts, {}, diagnostics).value();
    drawing.expect_agreement(report, feed.ending(facts, {}));
  }
}

TEST(Timeline, SwitchRecordsAloneGiveRunsAndWaitsAfterPreemption) {
  Drawing drawing;
  SchedAnalyser analyser;
  GpuAnalyser gpu;
  TimelineFeed feed(drawing, analyser, gpu);
  const auto happens = [&](trace::Record::Kind kind, std::uint64_t ns, bool preempted = false) {
    analyser.take(
        {.kind = kind, .preempted = preempted, .cpu = 1, .pid = 7, .tid = 7, .time_ns = ns});
  };
  happens(trace::Record::Kind::switch_in, 100);
  happens(trace::Record::Kind::switch_out, 130, true);
  happens(trace::Record::Kind::switch_in, 200);
  happens(trace::Record::Kind::exit, 205);
  Diagnostics diagnostics;
  const SchedReport report = analyser.report({}, {}, diagnostics).value();
  drawing.expect_agreement(report, feed.ending({}, {}));
  EXPECT_EQ(drawing.runs_of_tasks, (std::set<Drawing::Run>{{0, 1, 100, 130}, {0, 1, 200, 205}}));
  EXPECT_EQ(drawing.tasks[0].ns[report::TimelineWriter::State::waiting], 70U);
}

TEST(Timeline, ARingIsUnknownWhereRecordsWereLostAndBusyWhileAJobHangs) {
  using State = report::TimelineWriter::State;
  Drawing drawing;
  GpuModel model;
  GpuDrawing jobs(drawing, model, [](std::int32_t) { return report::kNoTask; });
  const auto runs = [&](std::uint64_t ns, std::uint64_t id) {
    model.advance(ns);
    model.queue({5, id}, id, model.ring("", "gfx"), model.client(1, "game"), 1);
    model.run({5, id}, id, model.ring("", "gfx"));
  };
  const auto done = [&](std::uint64_t ns, std::uint64_t id) {
    model.advance(ns);
    model.done({5, id});
  };
  runs(100, 1);
  done(200, 1);
  model.lose_records();
  jobs.lose_records(400);
  done(450, 2);  // Its other events were among those lost.
  runs(500, 3);
  done(600, 3);
  runs(700, 4);
  runs(710, 5);
  model.finish();
  jobs.finish(1000);
  EXPECT_EQ(drawing.ring, (decltype(drawing.ring){{State::running, 100, 200},
                                                  {State::unknown, 200, 450},
                                                  {State::running, 500, 600},
                                                  {State::running, 700, 1000}}));
}

TEST(Timeline, InJsonAnIdThatIsUsedAgainAndWaitsThatOverlapGetTracksOfTheirOwn) {
  std::string written;
  const auto writer =
      report::trace_event_timeline([&](std::string_view bytes) { written += bytes; }, 4000);
  Schedule s(writer.get());
  s.switches(1000, 0, 0, "R", 5);
  s.switches(2000, 0, 5, "Z", 1);
  s.comms[5] = "\"second\"";
  s.forks(3000, 1, 5);
  s.wakeup(4000, 5, 0);
  s.wakeup(5000, 6, 0);
  s.switches(9000, 0, 1, "S", 5);
  s.switches(12'001, 0, 5, "D", 6);
  s.finish();
  writer->finish(s.feed->ending({}, {}));

  std::map<std::string, std::string> names;
  std::map<std::string, std::vector<std::string>> slices;
  const auto events = nlohmann::json::parse(written).at("traceEvents");
  const auto track = [](const auto& event) { return event["pid"].dump() + event["tid"].dump(); };
  for (const auto& event : events) {
    if (event["name"] == "thread_name") names[track(event)] = event["args"]["name"];
  }
  for (const auto& event : events) {
    if (event["ph"] != "X") continue;
    slices[names.at(track(event))].push_back(event["name"].get<std::string>() + " " +
                                             event["ts"].dump() + "+" + event["dur"].dump());
  }
  using Slices = std::vector<std::string>;
  EXPECT_EQ(names["55"], "t5");
  EXPECT_EQ(slices["t5"], (Slices{"Running 1.0+1.0"}));
  EXPECT_EQ(slices["\"second\" (tid 5)"], (Slices{"Waiting 4.0+5.0", "Running 9.0+3.001"}));
  EXPECT_EQ(slices["Long waits"], (Slices{"\"second\" 4.0+5.0"}));
  EXPECT_EQ(slices["Long waits 2"], (Slices{"t6 5.0+7.001"}));
}

// "PHASE TIME VALUE" for each event of a category, by its track's name.
std::map<std::string, std::vector<std::string>> values_in(const std::string& written,
                                                          std::string_view category) {
  std::map<int, std::string> names;
  std::map<std::string, std::vector<std::string>> values;
  const auto events = nlohmann::json::parse(written).at("traceEvents");
  for (const auto& event : events) {
    if (event["name"] == "thread_name") names[event["tid"]] = event["args"]["name"];
  }
  for (const auto& event : events) {
    if (event["cat"] != category) continue;
    const auto& value = event["ph"] == "C" ? event["args"].front() : event["name"];
    values[names.at(event["tid"])].push_back(
        fmt::format("{} {} {}", event["ph"].get<std::string>(), event["ts"].dump(), value.dump()));
  }
  return values;
}

TEST(Timeline, InJsonNoCounterHasAValueWhereNothingWasCounted) {
  std::string written;
  const auto writer =
      report::trace_event_timeline([&](std::string_view bytes) { written += bytes; }, 1);
  for (const std::uint64_t i : {1, 2, 3}) {
    const auto count = [&](const char* name, bool counted) {
      writer->counter(name, i * 1000, i * 1000 + 1000,
                      counted ? std::optional<double>(i - 1) : std::nullopt);
    };
    count("whole", true);
    count("late", i > 1);
    count("hole", i != 2);
    if (i < 3) count("gone", true);
  }
  writer->finish({});
  EXPECT_EQ(values_in(written, "count"),
            (std::map<std::string, std::vector<std::string>>{
                {"whole", {"C 1.0 0", "C 2.0 1", "C 3.0 2"}},
                {"late", {R"(X 1.0 "Not counted")", "C 2.0 1", "C 3.0 2"}},
                {"hole", {R"(X 1.0 "0")", R"(X 2.0 "Not counted")", R"(X 3.0 "2")"}},
                {"gone", {R"(X 1.0 "0")", R"(X 2.0 "1")"}}}));
}

TEST(Timeline, InJsonTheQueueOfAnUnknownCpuHasNoLength) {
  std::string written;
  const auto writer =
      report::trace_event_timeline([&](std::string_view bytes) { written += bytes; }, 1);
  Schedule s(writer.get());
  s.switches(1000, 0, 0, "R", 1);
  s.wakeup(2000, 2, 0);
  s.switches(3000, 0, 1, "S", 2);
  s.wakeup(4000, 3, 0);
  s.switches(5000, 0, 4, "S", 5);  // Task 2 left unseen.
  s.switches(6000, 0, 5, "S", 0);
  s.tick(7000);
  s.finish();
  writer->finish(s.feed->ending({}, {}));
  std::vector<std::string> loads = values_in(written, "cpu")["CPU 0"];
  std::erase_if(loads, [](const std::string& event) { return event.starts_with('X'); });
  EXPECT_EQ(loads,
            (std::vector<std::string>{"C 1.0 1", "C 2.0 2", "C 3.0 -1", "C 5.0 1", "C 6.0 0"}));
}

TEST(Timeline, APageThatIsTooLargeHasEveryRunUpToItsCutAndSaysSo) {
  Drawing truth;
  const Simulation whole(1, 0, &truth);
  std::string page;
  const auto writer =
      report::html_timeline([&](std::string_view bytes) { page += bytes; }, 1, 2000);
  Simulation cut(1, 0, writer.get());
  const Diagnostics diagnostics = writer->finish(cut.trace.feed->ending({}, {}));
  ASSERT_EQ(diagnostics.size(), 1U);
  EXPECT_NE(page.find(diagnostics[0].message()), std::string::npos);

  const auto data = [&](std::string_view id) {
    const std::size_t from = page.find('>', page.find(fmt::format("<script id=\"{}\"", id))) + 1;
    return nlohmann::json::parse(page.substr(from, page.find("</script>", from) - from));
  };
  const auto end_ns =
      data("trace")["start"].get<std::uint64_t>() + data("trace")["length"].get<std::uint64_t>();
  EXPECT_GT(end_ns, whole.now / 4);
  EXPECT_LT(end_ns, whole.now * 3 / 4);
  for (int cpu = 0; cpu < Simulation::kCpus; ++cpu) {
    const std::vector<std::uint64_t>& starts = truth.cpus[cpu].starts;
    EXPECT_EQ(data("tables")["runs"][std::to_string(cpu)][0],
              std::lower_bound(starts.begin(), starts.end(), end_ns) - starts.begin());
  }
}

}  // namespace
}  // namespace forge_stat::analysis
