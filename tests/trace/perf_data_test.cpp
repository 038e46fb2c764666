#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "perf_data_builder.hpp"
#include "trace/format.hpp"
#include "trace/orderer.hpp"
#include "trace/wrappers.hpp"

namespace forge_stat::trace {
namespace {

using namespace built;
using Strings = std::vector<std::string>;
using Kind = Record::Kind;

constexpr const char* kNoPublicData = "other projects' recordings are not beside this checkout";

std::optional<std::string> public_file(const std::string& name) {
  return read_file(FORGE_STAT_SOURCE_DIR "/../shared/data/public/" + name);
}

struct Keeper final : Sink {
  struct Kept {
    Record record;
    std::string text;  // The comm or the payload.
    std::map<std::string, std::string> fields;
  };

  [[nodiscard]] bool needs_order() const override { return ordered; }
  bool declare(const EventType& event) override {
    names.push_back(event.auxiliary ? "(auxiliary)" : event.name);
    return true;
  }
  void take(const Record& record) override {
    Kept& last = kept.emplace_back(
        Kept{record, std::string(record.kind == Kind::comm ? record.comm : record.payload)});
    if (record.kind != Kind::sample) return;
    ++samples;
    ++counts[record.event->name];
    for (const Field& field : record.event->fields) {
      const FieldValue value = record.value(field);
      last.fields[field.name] =
          value.is_number() ? std::to_string(std::int64_t(value.number)) : std::string(value.text);
    }
  }

  // In pieces of an odd size, as a pipe may give them.
  void read(std::string_view file) {
    PieceSource source(file, 1001);
    facts = read_with(kPerfDataImporter, source, *this);
  }

  bool ordered = true;
  Strings names;
  std::vector<Kept> kept;
  std::size_t samples = 0;
  std::map<std::string, std::size_t> counts;
  TraceFacts facts;
};

std::string error_of(std::string_view file) {
  try {
    Keeper().read(file);
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

TEST(PerfData, GivesTheCountsThatPerfGivesForItsOwnRecordings) {
  const std::tuple<const char*, const char*, std::size_t> cases[] = {
      {"sched", "sched:sched_switch", 1264},
      {"sched", "sched:sched_waking", 734},
      {"sched", "sched:sched_wakeup_new", 40},
      {"sched", "sched:sched_process_fork", 40},
      {"sched", "sched:sched_migrate_task", 30},
      {"sched", "sched:sched_stat_runtime", 1751},
      {"gpu", "gpu_scheduler:drm_sched_job", 85},
      {"gpu", "gpu_scheduler:drm_sched_job_wait_dep", 35}};
  for (const auto& [folder, event, count] : cases) {
    Keeper keeper;
    keeper.ordered = false;
    keeper.read(
        read_file(fmt::format("{}/tests/fixtures/{}/perf.data", FORGE_STAT_SOURCE_DIR, folder))
            .value());
    EXPECT_EQ(keeper.counts[event], count) << event;
    EXPECT_EQ(keeper.facts.machine.cpus, 2U);
    EXPECT_TRUE(keeper.facts.diagnostics.empty());
  }
}

TEST(PerfData, GivesTheCountsOfOtherProjectsRecordings) {
  const std::pair<const char*, std::size_t> cases[] = {
      {"linuxtracepoints/perf.data", 539},
      {"quipper/perf.data.branch-4.14", 13},
      {"quipper/perf.data.group_desc-4.14", 13},
      {"quipper/perf.data.hybrid_topology", 7},
      {"quipper/perf.data.i686-3.4", 703},
      {"quipper/perf.data.lost_samples-4.4", 191},
      {"quipper/perf.data.piped.header_features_aligned-6.12", 9},
      {"quipper/perf.data.piped.target.throttled-3.4", 228},
      {"linux-perf-data/sleep.data", 7},
      {"linux-perf-data/sleep.compressed.data", 8},
      {"linux-perf-data/sleep.compressed2.data", 7}};
  for (const auto& [name, count] : cases) {
    const auto file = public_file(name);
    if (!file) GTEST_SKIP() << kNoPublicData;
    Keeper keeper;
    keeper.read(*file);
    EXPECT_EQ(keeper.samples, count) << name;
    EXPECT_FALSE(keeper.facts.truncated) << name;
  }
}

TEST(PerfData, DecodesSwitchesAsLinuxTracepointsDoes) {
  const auto json = public_file("linuxtracepoints/perf.data.linux.json");
  if (!json) GTEST_SKIP() << kNoPublicData;
  Strings theirs;
  for (const std::string_view line : split(*json, '\n')) {
    if (line.find("sched:sched_switch") == std::string_view::npos) continue;
    const std::size_t start = line.find("\"prev_comm");
    theirs.emplace_back(line.substr(start, line.find(",\"meta") - start));
  }
  Keeper keeper;
  keeper.read(public_file("linuxtracepoints/perf.data").value());
  const std::map<std::string, int> states = {{"R", 0},  {"S", 1},   {"D", 2},   {"X", 16},
                                             {"Z", 32}, {"I", 128}, {"R+", 256}};
  Strings ours;
  for (Keeper::Kept& kept : keeper.kept) {
    auto& f = kept.fields;
    if (!f.contains("prev_state")) continue;
    ours.push_back(fmt::format(
        R"("prev_comm":"{}","prev_pid":"0x{:X}","prev_prio":{},"prev_state":{},)"
        R"("next_comm":"{}","next_pid":"0x{:X}","next_prio":{})",
        f["prev_comm"], std::stoi(f["prev_pid"]), f["prev_prio"], states.at(f["prev_state"]),
        f["next_comm"], std::stoi(f["next_pid"]), f["next_prio"]));
  }
  std::sort(theirs.begin(), theirs.end());
  std::sort(ours.begin(), ours.end());
  EXPECT_EQ(ours.size(), 285U);
  EXPECT_EQ(ours, theirs);
}

std::string state_text(std::string_view format, std::uint64_t state) {
  EventType event;
  parse_format(format, event);
  const Field& field = *event.field("prev_state");
  const std::string payload = std::string(field.offset, '\0') + bytes(state);
  return std::string(Record{.event = &event, .payload = payload}.value(field).text);
}

TEST(Format, FindsThePreemptedBitOfFourKernels) {
  const std::pair<const char*, std::uint64_t> cases[] = {
      {"3.4.0", 0x200}, {"3.10.40", 0x400}, {"4.4.88", 0x800}, {"5.10.43", 0x100}};
  for (const auto& [kernel, bit] : cases) {
    const auto format = public_file(fmt::format("perfetto/sched_switch.{}.format", kernel));
    if (!format) GTEST_SKIP() << kNoPublicData;
    EXPECT_EQ(state_text(*format, bit), "R+") << kernel;
    EXPECT_EQ(state_text(*format, 0), "R") << kernel;
    EXPECT_EQ(state_text(*format, 2), "D") << kernel;
  }
}

TEST(Format, WritesStatesAsTheKernelPrintsThem) {
  const char* format =
      "name: sched_switch\nID: 7\n\tfield:long prev_state;\toffset:8;\tsize:8;\tsigned:1;\n"
      R"(print fmt: __print_flags(s, "|", { 2, "D" }, { 0x80, "K" }), s & (1 + 1) << 8 ? "+" : "")";
  EXPECT_EQ(state_text(format, 0x200), "R+");
  EXPECT_EQ(state_text(format, 0x82), "D|K");
  EXPECT_EQ(state_text(format, 0x206), "D|0x4+");
}

TEST(Format, ReadsEachKindOfFieldAndNothingPastThePayload) {
  EventType event;
  EXPECT_EQ(parse_format("name: x\nID: 9\nformat:\n"
                         "field:short small; offset:0; size:2; signed:1;\n"
                         "field:char fixed[2]; offset:2; size:2; signed:0;\n"
                         "field:__data_loc char[] located; offset:4; size:4; signed:0;\n"
                         "field:__rel_loc char[] relative; offset:8; size:4; signed:0;\n"
                         "field:struct a * pointer; offset:8; size:8; signed:0;\n",
                         event),
            9U);
  const std::string payload =
      "\xfe\xff"
      "ab" +
      bytes(0x2000c) + bytes(0x20002) + "cdef";
  Record record{.event = &event, .payload = payload};
  EXPECT_EQ(std::int64_t(record.value(*event.field("small")).number), -2);
  EXPECT_EQ(record.value(*event.field("fixed")).text, "ab");
  EXPECT_EQ(record.value(*event.field("located")).text, "cd");
  EXPECT_EQ(record.value(*event.field("relative")).text, "ef");
  EXPECT_EQ(record.value(*event.field("pointer")).kind, FieldValue::Kind::address);
  record.payload.remove_suffix(1);
  EXPECT_EQ(record.value(*event.field("relative")).kind, FieldValue::Kind::missing);
  EXPECT_EQ(record.value(*event.field("pointer")).kind, FieldValue::Kind::missing);
  EXPECT_THROW(parse_format("name: x\nID: 9\nfield:int a; offset:-1; size:4;", event), Error);
}

TEST(PerfData, FindsThePayloadInEveryFormAndSizeOfAttr) {
  constexpr std::uint64_t kMore = PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW;
  const std::string records =
      sample(1, 7, longs({2, 50, 5, 1, 0, 2, 1, 0xffff}) + bytes(4) + "data");
  const std::string packed = zstd_stream(records);
  const std::string straddling =
      record(81, packed.substr(0, 30)) +
      record(83, longs({packed.size() - 30}) + packed.substr(30) + "pad");
  for (const std::uint32_t size : {64, 128, 400}) {
    for (const auto form : {pipe_form, file_form}) {
      for (const std::string& data : {records, straddling}) {
        Keeper keeper;
        keeper.read(form({attr(2, size, kMore), attr(9, size)}, data));
        EXPECT_EQ(keeper.names, (Strings{"page-faults", "(auxiliary)"}));
        ASSERT_EQ(keeper.samples, 1U);
        const Record& got = keeper.kept[0].record;
        EXPECT_EQ(fmt::format("{} {} {} {} {}", got.pid, got.tid, got.cpu, got.time_ns,
                              keeper.kept[0].text),
                  "10 11 1 7 data");
      }
    }
  }
}

TEST(PerfData, DecodesSidebandAndCountsWhatItSkips) {
  Keeper keeper;
  keeper.read(pipe_form(
      {attr(0), attr(1)},
      record(78, longs({2, 2}) + "renamed") + record(PERF_RECORD_SWITCH, trailer(2, 3), 0x6000) +
          record(PERF_RECORD_COMM, longs({halves(3, 4)}) + "new name" + trailer(1, 2), 0x2000) +
          record(PERF_RECORD_FORK, longs({halves(3, 5), halves(4, 6), 1}) + trailer(1, 1)) +
          record(PERF_RECORD_MMAP, "") + record(50, "") + record(200, "") + sample(77, 4)));
  EXPECT_EQ(keeper.names, (Strings{"cpu-clock", "renamed"}));
  ASSERT_EQ(keeper.kept.size(), 3U);
  const Record& fork = keeper.kept[0].record;
  EXPECT_EQ(fmt::format("{}{}{}{}", fork.pid, fork.tid, fork.parent_pid, fork.parent_tid), "3456");
  EXPECT_EQ(keeper.kept[1].text, "new name");
  EXPECT_TRUE(keeper.kept[1].record.exec);
  EXPECT_EQ(keeper.kept[2].record.kind, Kind::switch_out);
  EXPECT_TRUE(keeper.kept[2].record.preempted);
  EXPECT_EQ(keeper.facts.diagnostics.size(), 3U);
}

TEST(PerfData, CountsEachLossOnce) {
  const std::string ring = record(PERF_RECORD_LOST, longs({1, 5}) + trailer(1, 9));
  const auto totals = [](std::uint64_t count) {
    return record(PERF_RECORD_LOST_SAMPLES, longs({count}) + trailer(2, 0));
  };
  const std::tuple<std::string, std::uint64_t, std::optional<std::uint64_t>> cases[] = {
      {"", 0, 0}, {ring, 5, std::nullopt}, {ring + totals(5), 5, 5}, {ring + totals(8), 8, 8}};
  for (const auto& [records, all, second] : cases) {
    Keeper keeper;
    keeper.read(pipe_form({attr(0), attr(1)}, records));
    EXPECT_EQ(keeper.facts.lost, all);
    EXPECT_EQ(keeper.facts.events.at(1).lost, second);
  }
}

TEST(PerfData, GivesTheWholeSamplesBeforeAnyCut) {
  const std::string records = sample(1, 1) + sample(1, 2) + sample(1, 2);
  const std::size_t each = records.size() / 3;
  for (const bool piped : {false, true}) {
    const std::string file = (piped ? pipe_form : file_form)({attr(0)}, records);
    const std::size_t start = file.find(records);
    for (std::size_t size = 0; size <= file.size(); ++size) {
      SCOPED_TRACE(size);
      if (size < (piped ? 16 : start)) {
        EXPECT_NE(error_of(file.substr(0, size)).find("the file ends"), std::string::npos);
        continue;
      }
      Keeper keeper;
      keeper.read(file.substr(0, size));
      EXPECT_EQ(keeper.samples, size < start ? 0 : std::min((size - start) / each, 3UL));
      const bool whole = piped ? size >= start && (size - start) % each == 0 : size == file.size();
      EXPECT_EQ(keeper.facts.truncated, !whole);
    }
  }
}

TEST(PerfData, ReadsWhatAKilledRecorderLeft) {
  std::string file = file_form({attr(0)}, sample(1, 1) + sample(1, 2));
  file.replace(48, 8, longs({0})).resize(file.size() - kFeatureBytes);
  Keeper keeper;
  keeper.read(file);
  EXPECT_EQ(keeper.samples, 2U);
  EXPECT_TRUE(keeper.facts.truncated && keeper.facts.diagnostics.at(0).is_warning());
}

TEST(PerfData, NamesTheDamageAndItsOffset) {
  const std::pair<std::string, const char*> cases[] = {
      {"2ELIFREP" + longs({0}), "at offset 0: this perf.data is from a big-endian machine"},
      {pipe_form({attr(0)}, longs({9})), "at offset 160: a record has the impossible size 0"},
      {pipe_form({attr(0)}, record(81, "not zstd")), "at offset 160: a compressed record is dam"},
      {pipe_form({}, record(66, longs({UINT32_MAX}))), "at offset 16: the tracing data is over"},
      {file_form({attr(0)}, sample(1, 1).substr(0, 16)), "at offset 256: a record runs past"}};
  for (const auto& [file, message] : cases) {
    EXPECT_TRUE(error_of(file).starts_with(message)) << error_of(file);
  }
}

TEST(Orderer, DeliversByTimeThenArrivalAndHoldsAtMostTwoRounds) {
  const EventType event;
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    Keeper keeper;
    Orderer orderer(keeper);
    std::vector<std::pair<std::uint64_t, int>> expected;
    std::vector<std::uint64_t> clocks(1 + seed % 7, 1);
    for (std::uint64_t round = 1; round < 10; ++round) {
      const std::size_t before = expected.size();
      const std::uint64_t newest = *std::max_element(clocks.begin(), clocks.end());
      for (std::uint64_t& clock : clocks) {
        for (auto left = random() % 200; left > 0; --left) {
          clock += random() % 3;
          expected.emplace_back(clock, expected.size());
          orderer.add_sample({.tid = expected.back().second,
                              .time_ns = clock,
                              .event = &event,
                              .payload = std::string(8 + random() % 300, 'x')});
        }
        clock = std::max(clock, newest);
      }
      orderer.finish_round();
      EXPECT_GE(keeper.kept.size(), before);
    }
    orderer.flush();
    std::sort(expected.begin(), expected.end());
    decltype(expected) got;
    for (const auto& kept : keeper.kept) got.emplace_back(kept.record.time_ns, kept.record.tid);
    EXPECT_EQ(got, expected) << seed;
    EXPECT_EQ(orderer.late(), 0U);
  }
}

TEST(Orderer, GivesUpOrderRatherThanGrow) {
  Keeper keeper;
  Orderer orderer(keeper, 1 << 20);
  const EventType event;
  const std::string payload(1000, 'x');
  for (std::uint64_t left = 5000; left > 0; --left) {
    orderer.add_sample({.time_ns = left, .event = &event, .payload = payload});
  }
  EXPECT_GT(keeper.samples, 3500U);
  orderer.flush();
  EXPECT_EQ(keeper.samples, 5000U);
  EXPECT_TRUE(orderer.overflowed() && orderer.late() > 0);
}

}  // namespace
}  // namespace forge_stat::trace
