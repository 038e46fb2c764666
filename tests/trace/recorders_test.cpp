// The ways in which options of perf record, simpleperf and a killed recorder change a perf.data.

#include <gmock/gmock.h>

#include "base/error.hpp"
#include "perf_data_builder.hpp"
#include "support/temp_folder.hpp"
#include "trace/byte_cursor.hpp"
#include "trace/read_trace.hpp"
#include "trace/wrappers.hpp"

namespace forge_stat::trace {
namespace {

using namespace built;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

// Keeps each sample as "EVENT TIME PERIOD FIELD=VALUE...", and each loss as "lost CPU TIME".
struct SampleLog final : Sink {
  [[nodiscard]] bool needs_order() const override { return ordered; }
  bool declare(const EventType& /*event*/) override { return true; }

  void take(const Record& record) override {
    if (record.kind == Record::Kind::lost) {
      lines.push_back(fmt::format("lost {} {}", record.cpu, record.time_ns));
    }
    if (record.kind != Record::Kind::sample) return;
    std::string line = fmt::format("{} {}", record.event->name, record.time_ns);
    if (record.period) line += fmt::format(" {}", *record.period);
    for (const Field& field : record.event->fields) {
      line += fmt::format(" {}={}", field.name, record.value(field).number);
    }
    lines.push_back(line + (record.event->tracepoint ? "" : std::string(record.payload)));
  }

  SampleLog& read(std::string_view file) {
    PieceSource source(file, 1001);
    facts = read_trace(source, *this);
    return *this;
  }

  [[nodiscard]] std::vector<std::string> codes() const {
    std::vector<std::string> all;
    for (const Diagnostic& each : facts.diagnostics) all.push_back(each.code);
    return all;
  }

  bool ordered = true;
  std::vector<std::string> lines;
  TraceFacts facts;
};

template <typename Change>
std::string changed_attr(std::uint64_t config, std::uint64_t more, const Change& change) {
  auto event = load_bytes<perf_event_attr>(attr(config, sizeof(perf_event_attr), more).data());
  change(event);
  return bytes(event);
}

std::string with_feature(std::string file, unsigned bit) {
  // A later bit takes the place of the builder's own in the table.
  return file.replace(72, 8, longs({std::uint64_t{1} << bit}));
}

std::string group_sample(std::uint64_t time, std::uint64_t clock, std::uint64_t faults) {
  return sample(1, time, longs({2, 0, clock, 1, faults, 2}) + bytes(4) + " raw");
}

TEST(Groups, GiveEachMemberASampleOfWhatItsCountGained) {
  constexpr std::uint64_t kMore = PERF_SAMPLE_READ | PERF_SAMPLE_RAW;
  const std::string in_order =
      group_sample(1, 100, 10) + group_sample(2, 250, 10) + group_sample(3, 300, 30);
  const std::string reversed =
      group_sample(3, 300, 30) + group_sample(2, 250, 10) + group_sample(1, 100, 10);
  for (const std::string& records : {in_order, reversed}) {
    SampleLog log;
    log.ordered = false;
    log.read(file_form({attr(0, 128, kMore), attr(2, 128, kMore)}, records));
    EXPECT_THAT(log.lines,
                ElementsAre("cpu-clock 1 100 raw", "page-faults 1 10", "cpu-clock 2 150 raw",
                            "cpu-clock 3 50 raw", "page-faults 3 20"));
    EXPECT_THAT(log.codes(), ElementsAre("members_read"));
  }
}

TEST(Groups, KeepTheCountsOfEachThreadApartWhenTheyAreInherited) {
  const std::string lone = changed_attr(2, PERF_SAMPLE_READ, [](perf_event_attr& event) {
    event.inherit = 1;
    event.read_format = PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED;
  });
  const auto of_thread = [](std::uint64_t tid, std::uint64_t time, std::uint64_t count) {
    return record(PERF_RECORD_SAMPLE, longs({1, halves(10, tid), time, 1, count, 99, 1}));
  };
  const std::string records = of_thread(11, 1, 5) + of_thread(12, 2, 7) + of_thread(11, 3, 8);
  EXPECT_THAT(SampleLog().read(pipe_form({lone}, records)).lines,
              ElementsAre("page-faults 1 5", "page-faults 2 7", "page-faults 3 3"));
}

TEST(Overwriting, LeavesTheLossAndEachCpusPastUnknown) {
  const auto backward = [](perf_event_attr& event) { event.write_backward = 1; };
  const auto forward = [](perf_event_attr& /*event*/) {};
  SampleLog log;
  log.read(file_form({changed_attr(0, 0, backward), changed_attr(2, 0, forward)},
                     sample(1, 9) + sample(1, 8) + sample(2, 1)));
  EXPECT_THAT(log.lines, ElementsAre("page-faults 1", "lost 1 8", "cpu-clock 8", "cpu-clock 9"));
  EXPECT_TRUE(log.facts.hides_loss);
  EXPECT_EQ(log.facts.events.at(0).lost, std::nullopt);
  EXPECT_EQ(log.facts.events.at(1).lost, 0U);
  EXPECT_THAT(log.codes(), ElementsAre("rings_overwritten"));
}

TEST(Counts, AreRefusedRatherThanReadAsNoSamples) {
  for (const std::string& file :
       {with_feature(file_form({attr(0)}, ""), 19), pipe_form({attr(0)}, record(75, longs({0})))}) {
    EXPECT_THAT([&] { SampleLog().read(file); },
                ThrowsMessage<Error>(HasSubstr("`perf stat report` prints them")));
  }
}

TEST(AuxData, IsSkippedWithAWarning) {
  const std::string aux = record(71, longs({3000, 0, 0, 0, 0})) + std::string(3000, 'x');
  SampleLog log;
  log.read(file_form({attr(0)}, aux + sample(1, 1) + aux));
  EXPECT_THAT(log.lines, ElementsAre("cpu-clock 1"));
  ASSERT_THAT(log.codes(), ElementsAre("aux_data_skipped"));
  EXPECT_TRUE(log.facts.diagnostics[0].message().starts_with("6000 bytes"));
}

TEST(Times, AreMissingWithoutTimestampsAndForOffCpuSamples) {
  const std::string untimed = changed_attr(
      0, 0, [](perf_event_attr& event) { event.sample_type = PERF_SAMPLE_IDENTIFIER; });
  EXPECT_TRUE(SampleLog().read(file_form({untimed}, sample(1, 5))).facts.hides_times);
  SampleLog log;
  log.read(file_form({attr(0), attr(10)}, sample(1, 5) + sample(2, ~0ULL << 32)));
  EXPECT_THAT(log.lines, ElementsAre("cpu-clock 5", "bpf-output 0"));
  EXPECT_FALSE(log.facts.hides_times);
}

TEST(Simpleperf, HasItsFormatsAndItsLaterIdsAmongTheRecords) {
  const std::string format = "name: tick\nID: 9\nfield:int n; offset:0; size:4; signed:1;\n";
  const std::string nul(1, '\0');
  const std::string data = "\027\010\104tracing0.5" + nul + "......header_page" + nul + longs({0}) +
                           "header_event" + nul + longs({0, halves(0, 1)}) + "demo" + nul +
                           bytes(1) + longs({format.size()}) + format;
  const std::string body = bytes(static_cast<std::uint32_t>(data.size())) + data + "padding";
  const std::string own = record(32777, body);
  const auto in_pieces = [](const std::string& whole) {
    return record(32772, whole.substr(0, 20)) + record(32772, whole.substr(20)) + record(32773, "");
  };
  const std::string symbols = in_pieces(record(32769, std::string(40, 's')));
  const std::string tracepoint = changed_attr(
      9, PERF_SAMPLE_RAW, [](perf_event_attr& event) { event.type = PERF_TYPE_TRACEPOINT; });
  const std::string other = changed_attr(0, 0, [](perf_event_attr& /*event*/) {});
  const std::string samples = sample(1, 1, bytes(4) + bytes(5)) + record(32774, longs({1, 0, 77})) +
                              sample(77, 2, bytes(4) + bytes(6));
  for (const std::string& formats : {record(66, body), own, symbols + in_pieces(own)}) {
    for (const auto form : {pipe_form, file_form}) {
      SampleLog log;
      log.read(form({tracepoint, other}, formats + samples));
      EXPECT_THAT(log.lines, ElementsAre("demo:tick 1 n=5", "demo:tick 2 n=6"));
      EXPECT_THAT(log.codes(), ElementsAre());
    }
  }
}

TEST(Folders, MergeTheirRingsByTime) {
  constexpr std::uint64_t kSamples = 20000;
  std::string rings[3];
  std::vector<std::string> expected;
  for (std::uint64_t time = 1; time <= kSamples; ++time) {
    rings[time % 1000 == 0 ? 2 : time % 3 / 2] += sample(1, time);
    expected.push_back(fmt::format("cpu-clock {}", time));
  }
  const TempFolder folder;
  folder.write("data", with_feature(file_form({attr(0)}, record(82, "")), 24));
  folder.write("data.0", rings[0]);
  folder.write("data.1", rings[1]);
  folder.write("data.2", "");
  folder.write("data.3", record(81, zstd_stream(rings[2])));
  SampleLog log;
  log.facts = read_trace(folder.path(), log);
  EXPECT_EQ(log.lines, expected);
  EXPECT_THAT(log.codes(), ElementsAre());
  EXPECT_THAT([&] { read_trace(folder / "data", log); },
              ThrowsMessage<Error>(HasSubstr("name their folder")));

  folder.write("data.5", "");
  EXPECT_THAT(read_trace(folder.path(), log).diagnostics.at(0).message(),
              HasSubstr("data.4 is missing"));
  folder.write("data.4", sample(1, 1).substr(0, 20));
  EXPECT_THAT(read_trace(folder.path(), log).diagnostics.at(0).message(),
              HasSubstr("data.4 ends in a record"));
  folder.write("data.4", longs({9}));
  EXPECT_THAT([&] { read_trace(folder.path(), log); },
              ThrowsMessage<Error>(HasSubstr("data.4: at offset 0: a record has the impossible")));
}

TEST(KilledRecorders, LeaveTheWholeRecordsBeforeZerosOrFeatures) {
  std::string records;
  for (std::uint64_t time = 1; time <= 200; ++time) records += sample(1, time);
  std::string file = file_form({attr(0)}, records);
  file.replace(48, 8, longs({0}));
  const std::size_t start = file.find(records);
  const std::string zeros(70000, '\0');
  const std::pair<std::string, std::size_t> cases[] = {
      {file, 200},
      {file.substr(0, start + records.size()) + zeros, 200},
      {file.substr(0, 8192) + zeros, (8192 - start) / (records.size() / 200)},
      {file.substr(0, start) + zeros, 0}};
  for (const auto& [left, samples] : cases) {
    SampleLog log;
    EXPECT_EQ(log.read(left).lines.size(), samples);
    EXPECT_THAT(log.codes(), ElementsAre("perf_data_cut_short"));
  }
}

}  // namespace
}  // namespace forge_stat::trace
