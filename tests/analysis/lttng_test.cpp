#include <gmock/gmock.h>
#include <sys/stat.h>

#include <filesystem>
#include <map>

#include "analysis/gpu/gpu_analyser.hpp"
#include "analysis/sched/sched_analyser.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/module.hpp"
#include "base/text.hpp"
#include "support/temp_folder.hpp"
#include "trace/import/lttng/module/babeltrace.hpp"
#include "trace/read_trace.hpp"

namespace forge_stat::analysis {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using trace::Record;

const std::string kRecordings = FORGE_STAT_SOURCE_DIR "/tests/fixtures/lttng/";
constexpr std::size_t kPacket = 4096;  // Of the recording `discard`.

bool reads_ctf2() { return load_module<trace::BabeltraceModule>("").reads_ctf2(); }

// A whole trace, with its fields as text.
struct Read final : trace::Sink {
  struct Sample {
    std::string event;
    std::uint64_t ns;
    int cpu, pid, tid;
    std::string comm;
    std::map<std::string, std::string> fields;
  };

  explicit Read(const std::string& path) { facts = trace::read_trace(path, *this); }

  [[nodiscard]] bool needs_order() const override { return true; }
  bool declare(const trace::EventType& /*event*/) override { return true; }
  void take(const Record& record) override {
    if (record.kind == Record::Kind::lost) losses.emplace_back(record.cpu, record.time_ns);
    if (record.kind != Record::Kind::sample) return;
    Sample& sample = samples.emplace_back(Sample{record.event->name, record.time_ns, record.cpu,
                                                 record.pid, record.tid, std::string(record.comm)});
    for (const trace::Field& field : record.event->fields) {
      const trace::FieldValue value = record.value(field);
      sample.fields[field.name] =
          value.is_number() ? std::to_string(value.number) : std::string(value.text);
    }
  }

  [[nodiscard]] Names codes() const {
    Names all;
    for (const Diagnostic& each : facts.diagnostics) all.push_back(each.code);
    return all;
  }
  [[nodiscard]] auto on_cpu(int cpu) const {
    return std::ranges::count(samples, cpu, &Sample::cpu);
  }

  std::vector<Sample> samples;
  std::vector<std::pair<int, std::uint64_t>> losses;
  trace::TraceFacts facts;
};

std::string error_of(const std::string& path) {
  try {
    const Read read(path);
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

using Answers = std::map<std::string, std::uint64_t>;

// What answers.txt says of the events, in its words.
Answers answers_from(const Read& read) {
  const std::map<std::string, int> states{{"R", 0},  {"S", 1},   {"D", 2},
                                          {"Z", 32}, {"I", 128}, {"R+", 256}};
  Answers found{{"events", read.samples.size()},
                {"first_ns", read.samples.front().ns},
                {"last_ns", read.samples.back().ns},
                {"lost", read.facts.lost}};
  std::uint64_t& disagree = found["switches_that_disagree_with_the_one_before"];
  std::map<int, std::string> running;
  for (const Read::Sample& sample : read.samples) {
    ++found["event " + sample.event.substr(sample.event.find(':') + 1)];
    ++found[fmt::format("cpu {}", sample.cpu)];
    if (sample.event != "sched:sched_switch") continue;
    ++found[fmt::format("prev_state {}", states.at(sample.fields.at("prev_state")))];
    const std::string before = std::exchange(running[sample.cpu], sample.fields.at("next_pid"));
    if (!before.empty() && before != sample.fields.at("prev_pid")) ++disagree;
  }
  return found;
}

std::vector<Names> lines_of(const std::string& path, char separator) {
  const std::string text = read_file(kRecordings + path).value();
  std::vector<Names> lines;
  for (const std::string_view line : split(trim(text), '\n')) {
    const auto parts = split(trim(line), separator);
    lines.emplace_back(parts.begin(), parts.end());
  }
  return lines;
}

// Its first part, which is what babeltrace2 counted.
Answers answers_in(const std::string& recording) {
  Answers answers;
  for (const Names& line : lines_of(recording + "/answers.txt", ' ')) {
    if (line[0] == "#" && !answers.empty()) break;
    if (line[0] != "#" && line[0] != "lost_on_cpu")
      answers[join(std::span(line).first(line.size() - 1), " ")] = std::stoull(line.back());
  }
  return answers;
}

struct Jobs {
  explicit Jobs(const std::string& recording) {
    analyser.model().on_job = [this](const GpuJob& job) { whole.push_back(job); };
    Diagnostics diagnostics;
    const auto facts = trace::read_trace(kRecordings + recording + "/trace", analyser);
    report = analyser.report(facts, {}, diagnostics).value();
    const auto truth = lines_of(recording + "/truth.csv", ',');
    for (const GpuJob& job : whole) {
      const auto row = std::ranges::find_if(truth, [&](const Names& each) {
        return each[3] == job.ring->name && each[4] == std::to_string(job.id);
      });
      rows.push_back(truth.at(row - truth.begin()));
    }
  }

  void expect_truth() const {
    for (std::size_t at = 0; at < whole.size(); ++at) {
      const GpuJob& job = whole[at];
      SCOPED_TRACE(join(rows[at], ","));
      EXPECT_EQ(std::to_string(job.client->pid), rows[at][1]);
      EXPECT_EQ(job.client->comm, rows[at][2]);
      const std::array times{job.queued_ns, job.run_ns.value(), job.started_ns,
                             job.done_ns.value()};
      for (std::size_t i = 0; i < times.size(); ++i)
        EXPECT_NEAR(static_cast<double>(times[i]), std::stod(rows[at][9 + i]), 20'000);
    }
  }

  GpuAnalyser analyser;
  std::vector<GpuJob> whole;
  std::vector<Names> rows;  // Theirs in truth.csv.
  GpuReport report;
};

SchedReport sched_report_of(const std::string& path) {
  SchedAnalyser analyser;
  Diagnostics diagnostics;
  return analyser.report(trace::read_trace(path, analyser), {}, diagnostics).value();
}

class LosslessLttng : public testing::TestWithParam<std::string> {
  void SetUp() override {
    if (GetParam() == "gpu-ctf2" && !reads_ctf2()) GTEST_SKIP() << "CTF 2 needs Babeltrace 2.1.";
  }
};
INSTANTIATE_TEST_SUITE_P(Lttng, LosslessLttng, testing::Values("gpu", "gpu-nocontext", "gpu-ctf2"));

TEST_P(LosslessLttng, GivesItsAnswers) {
  for (const char* folder : {"", "/trace", "/trace/kernel/"}) {
    const Read read(kRecordings + GetParam() + folder);
    EXPECT_EQ(answers_from(read), answers_in(GetParam()));
    EXPECT_TRUE(std::ranges::is_sorted(read.samples, {}, &Read::Sample::ns));
    EXPECT_THAT(read.losses, IsEmpty());
    EXPECT_FALSE(strict_failure(read.facts.diagnostics));
    EXPECT_THAT(read.facts.kernel_threads, Contains(2));
    EXPECT_EQ(read.facts.machine.kernel, "6.1.0-59-arm64");
  }
}

TEST_P(LosslessLttng, MatchesTheDriversLogJobByJob) {
  const Jobs jobs(GetParam());
  ASSERT_EQ(jobs.whole.size(), 85U);
  jobs.expect_truth();
  EXPECT_EQ(jobs.report.dependencies, 35U);
  for (std::size_t at = 0; at < jobs.whole.size(); ++at) {
    const auto& on = jobs.whole[at].dependencies;
    EXPECT_EQ(on.empty() ? "-1" : std::to_string(on[0].job.value()), jobs.rows[at][7]);
  }
  Answers busy;
  Answers expected;
  for (const auto& ring : jobs.report.rings) busy[ring.name] = ring.load.execution.total_ns;
  for (const Names& line : lines_of(GetParam() + "/answers.txt", ' ')) {
    if (line[0] == "busy_ns") expected[line[1]] = std::stoull(line[2]);
  }
  EXPECT_EQ(busy, expected);
}

TEST_P(LosslessLttng, GivesTheSchedulerEachThreadsProcess) {
  const SchedReport report = sched_report_of(kRecordings + GetParam());
  EXPECT_EQ(report.gaps, 0U);
  int threads = 0;
  for (const auto& task : report.tasks) {
    if (task.name.comm != "Client manageme") continue;
    ++threads;
    EXPECT_GT(task.name.pid, 0);
    EXPECT_LT(task.name.pid, task.name.tid);
  }
  EXPECT_EQ(threads, 1);
}

TEST(Lttng, SaysWhatCtf2Needs) {
  if (reads_ctf2()) GTEST_SKIP() << "This Babeltrace reads CTF 2.";
  EXPECT_THAT(error_of(kRecordings + "gpu-ctf2"), HasSubstr("needs Babeltrace 2.1"));
}

TEST(Lttng, ReportsEachDiscardedStretchAsLost) {
  const Read read(kRecordings + "discard/trace");
  EXPECT_EQ(answers_from(read), answers_in("discard"));
  EXPECT_THAT(read.codes(), Contains("lttng_discarded"));
  Answers complete = answers_from(Read(kRecordings + "discard/complete"));
  int gaps = 0;
  for (const Names& line : lines_of("discard/answers.txt", ' ')) {
    if (line[0] == "complete_event") {
      EXPECT_EQ(complete["event " + line[1]], std::stoull(line[2]));
    }
    if (line[0] != "true_gap") continue;
    ++gaps;
    EXPECT_TRUE(std::ranges::any_of(read.losses, [&](const auto& loss) {
      return loss.first == std::stoi(line[2]) && loss.second > std::stoull(line[6]) &&
             loss.second <= std::stoull(line[8]);
    })) << join(line, " ");
  }
  EXPECT_EQ(gaps, 13);
}

TEST(Lttng, MakesUpNoJobAndNoWaitInADiscardedStretch) {
  const Jobs jobs("discard");
  EXPECT_FALSE(jobs.whole.empty());
  EXPECT_GT(jobs.report.incomplete, 0U);
  jobs.expect_truth();

  std::map<int, std::uint64_t> worst;
  for (const auto& task : sched_report_of(kRecordings + "discard/complete").tasks)
    worst[task.name.tid.value_or(0)] = task.waits.max_ns.value_or(0);
  const SchedReport report = sched_report_of(kRecordings + "discard/trace");
  EXPECT_EQ(report.gaps, 0U) << "each missing switch is explained by a loss";
  EXPECT_FALSE(report.tasks.empty());
  for (const auto& task : report.tasks)
    EXPECT_LE(task.waits.max_ns.value_or(0), worst[task.name.tid.value_or(0)] + 20'000)
        << task.name.comm;
}

// A copy of the recording `discard` to damage.
struct Copy : TempFolder {
  explicit Copy(bool with_index = true) {
    namespace fs = std::filesystem;
    fs::copy(kRecordings + "discard/trace/kernel", path(),
             with_index ? fs::copy_options::recursive : fs::copy_options::none);
  }
  [[nodiscard]] std::string bytes(const char* name) const {
    return read_file(*this / name).value();
  }
  void cut(const char* name, std::size_t size) const { write(name, bytes(name).substr(0, size)); }
};

TEST(Lttng, JoinsRotatedFilesAndFolders) {
  const Copy whole;
  const TempFolder files;
  const TempFolder chunks;
  for (const char* folder : {"archives/a/kernel/", "archives/b/kernel/"})
    chunks.write(std::string(folder) + "metadata", whole.bytes("metadata"));
  files.write("metadata", whole.bytes("metadata"));
  for (const std::string name : {"channel0_0", "channel0_1"}) {
    const std::string bytes = whole.bytes(name.c_str());
    files.write(name + "_1", bytes.substr(0, 3 * kPacket));
    files.write(name + "_0", bytes.substr(3 * kPacket));
    chunks.write("archives/a/kernel/" + name, bytes.substr(0, 3 * kPacket));
    chunks.write("archives/b/kernel/" + name, bytes.substr(3 * kPacket));
  }
  EXPECT_EQ(answers_from(Read(files.path())), answers_in("discard"));
  EXPECT_EQ(answers_from(Read(chunks.path())), answers_in("discard"));
  EXPECT_TRUE(Read(chunks / "archives/b").facts.hides_loss);
}

TEST(Lttng, KnowsNothingOfACpuBeforeItsOldestPacket) {
  const Copy copy(false);
  copy.write("channel0_1", copy.bytes("channel0_1").substr(4 * kPacket));
  const Read read(copy.path());
  EXPECT_THAT(read.codes(), Contains("lttng_loss_unknown"));
  EXPECT_THAT(read.losses, Contains(std::pair(1, read.samples.front().ns)));
}

TEST(Lttng, GivesWhatACutStreamHolds) {
  std::ptrdiff_t fewer = -1;
  for (const std::size_t size : {0UL, 2 * kPacket + 10, 2 * kPacket + 2000, 3 * kPacket}) {
    SCOPED_TRACE(size);
    const Copy copy;
    copy.cut("channel0_0", size);
    const Read read(copy.path());
    EXPECT_TRUE(read.facts.truncated);
    EXPECT_THAT(read.codes(), Contains("lttng_files_cut"));
    EXPECT_EQ(read.on_cpu(1), 473);
    EXPECT_GT(read.on_cpu(0), std::exchange(fewer, read.on_cpu(0)));
    EXPECT_THAT(read.losses, Contains(std::pair(0, read.samples.back().ns)));
  }
}

TEST(Lttng, KnowsNothingOfACpuWithoutPackets) {
  const std::string from = kRecordings + "gpu/trace/kernel/";
  for (const std::string part : {"", "_0"}) {
    for (const int size : {-1, 0, 10, 80}) {  // With -1 there is only an index.
      SCOPED_TRACE(fmt::format("{} {}", part, size));
      const TempFolder folder;
      folder.write("metadata", read_file(from + "metadata").value());
      folder.write("channel0_0" + part, read_file(from + "channel0_0").value());
      if (size < 0) {
        folder.write("index/channel0_1" + part + ".idx", "");
      } else {
        folder.write("channel0_1" + part, read_file(from + "channel0_1").value().substr(0, size));
      }
      const Read read(folder.path());
      EXPECT_THAT(read.codes(), Contains("lttng_files_cut"));
      EXPECT_THAT(read.losses, Contains(std::pair(1, read.samples.front().ns)));
      EXPECT_THAT(read.losses, Contains(std::pair(1, read.samples.back().ns)));
      for (const auto& task : sched_report_of(folder.path()).tasks) EXPECT_EQ(task.waits.count, 0U);
    }
  }
}

TEST(Lttng, LeavesOutStrayFiles) {
  const Copy copy;
  copy.write("notes.txt", "recorded on Tuesday\n");
  copy.write("other", read_file(kRecordings + "gpu/trace/kernel/channel0_0").value());
  copy.write("channel0_0.bak", copy.bytes("channel0_0"));
  ASSERT_EQ(mkfifo((copy / "fifo").c_str(), 0600), 0);
  const Read read(copy.path());
  EXPECT_EQ(answers_from(read), answers_in("discard"));
  EXPECT_THAT(read.facts.diagnostics.at(0).message(), HasSubstr("'fifo', 'notes.txt'"));
}

TEST(Lttng, SurvivesCutMetadata) {
  for (const std::size_t size : {0UL, 20UL, 500UL, kPacket, kPacket + 100, 2 * kPacket + 100}) {
    SCOPED_TRACE(size);
    const Copy copy;
    copy.cut("metadata", size);
    if (const std::string error = error_of(copy.path()); error != "no error") {
      EXPECT_THAT(error, AllOf(HasSubstr("'metadata' is"), HasSubstr("cut short")));
    } else {
      EXPECT_THAT(Read(copy.path()).codes(), Contains("lttng_files_cut"));
    }
  }
}

TEST(Lttng, GoesOnWithTheOtherCpusAfterDamage) {
  const Copy copy;
  copy.write("channel0_0", copy.bytes("channel0_0").replace(kPacket + 500, 2000, 2000, '\xff'));
  const Read read(copy.path());
  EXPECT_THAT(read.codes(), Contains("lttng_unreadable"));
  EXPECT_TRUE(read.facts.truncated);
  EXPECT_EQ(read.on_cpu(1), 473);
}

TEST(Lttng, RefusesWhatIsNotOneKernelTrace) {
  EXPECT_THAT(error_of(kRecordings + "discard"), HasSubstr("several sessions"));
  EXPECT_THAT(error_of(kRecordings + "gpu/trace/kernel/metadata"), HasSubstr("name its folder"));
  const Copy copy;
  std::string metadata = copy.bytes("metadata");
  copy.write("metadata", metadata.replace(metadata.find("lttng-modules"), 13, "lttng-ust    "));
  EXPECT_THAT(error_of(copy.path()), HasSubstr("no trace of the kernel"));
}

// A trace in the layout of LTTng before 2.8, with a switch for each state.
Names states_under(const char* kernel, int minor, int patch, const std::vector<int>& states) {
  const TempFolder folder;
  folder.write("metadata", fmt::format(R"(/* CTF 1.8 */
typealias integer {{ size = 8; align = 8; signed = false; }} := u8;
typealias integer {{ size = 32; align = 8; signed = false; }} := u32;
typealias integer {{ size = 64; align = 8; signed = false; }} := u64;
trace {{ major = 1; minor = 8; uuid = "41414141-4141-4141-4141-414141414141"; byte_order = le;
  packet.header := struct {{ u32 magic; u8 uuid[16]; u32 stream_id; }}; }};
env {{ kernel_release = "{}"; tracer_name = "lttng-modules";
  tracer_major = 2; tracer_minor = {}; tracer_patchlevel = {}; }};
clock {{ name = "monotonic"; freq = 1000000000; }};
typealias integer {{ size = 64; align = 8; map = clock.monotonic.value; }} := ns;
stream {{ id = 0; event.header := struct {{ ns timestamp; }};
  packet.context := struct {{ ns timestamp_begin; ns timestamp_end; u64 content_size;
    u64 packet_size; u64 events_discarded; u64 cpu_id; }}; }};
event {{ name = "sched_switch"; stream_id = 0;
  fields := struct {{ u64 _prev_tid; u64 _prev_prio; u64 _prev_state; }}; }};
)",
                                       kernel, minor, patch));
  const std::uint64_t bits = (72 + 32 * states.size()) * 8;
  std::vector<std::uint64_t> numbers{1, 99, bits, bits, 0, 0};
  for (const int state : states)
    numbers.insert(numbers.end(), {numbers.size(), 7, 20, static_cast<std::uint64_t>(state)});
  folder.write("channel0_0", "\xc1\x1f\xfc\xc1" + std::string(16, 'A') + std::string(4, '\0') +
                                 std::string(reinterpret_cast<const char*>(numbers.data()),
                                             numbers.size() * sizeof(numbers[0])));
  Names letters;
  for (const Read::Sample& sample : Read(folder.path()).samples) {
    letters.push_back(sample.fields.at("prev_state"));
    EXPECT_EQ(sample.fields.at("prev_prio"), "120");
    EXPECT_EQ(sample.tid, 7);
  }
  return letters;
}

TEST(Lttng, KnowsTheTaskStatesOfOldKernels) {
  EXPECT_THAT(states_under("3.10.0-957.el7", 5, 0, {1024, 130, 64}), ElementsAre("R+", "D|K", "x"));
  EXPECT_THAT(states_under("4.4.0", 7, 1, {2048, 1026, 1}), ElementsAre("R+", "D|N", "S"));
  EXPECT_THAT(states_under("4.15.0", 10, 5, {4096, 258, 1026, 128}),
              ElementsAre("R+", "D|K", "D|N", "x"));
  EXPECT_THAT(states_under("4.15.0", 10, 12, {256, 128}), ElementsAre("R+", "I"));
  EXPECT_THAT(states_under("4.15.0", 9, 15, {256, 128}), ElementsAre("R+", "I"));
}

}  // namespace
}  // namespace forge_stat::analysis
