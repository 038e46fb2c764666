#include <gmock/gmock.h>

#include "perf_data_builder.hpp"
#include "trace/byte_cursor.hpp"
#include "trace/read_trace.hpp"
#include "trace/record_stream.hpp"
#include "trace/time_cut.hpp"
#include "trace/wrappers.hpp"

namespace forge_stat::trace {
namespace {

using namespace built;
using testing::ElementsAre;

// Keeps each sample as "IP PERIOD [CALL CHAIN] PAYLOAD", with - for what is absent.
struct DetailKeeper final : Sink {
  [[nodiscard]] bool needs_order() const override { return ordered; }
  [[nodiscard]] bool needs_details() const override { return details; }
  bool declare(const EventType& /*event*/) override { return true; }

  void take(const Record& record) override {
    if (record.kind != Record::Kind::sample) return;
    std::string chain;
    for (const std::uint64_t address :
         record.call_chain.value_or(std::span<const std::uint64_t>())) {
      chain += fmt::format("{:x};", address);
    }
    samples.push_back(fmt::format("{} {} {} {}", record.ip ? fmt::format("{:x}", *record.ip) : "-",
                                  record.period ? std::to_string(*record.period) : "-",
                                  record.call_chain ? "[" + chain + "]" : "-", record.payload));
  }

  bool ordered = true;
  bool details = true;
  std::vector<std::string> samples;
};

void read_bytes(std::string_view bytes, Sink& sink) {
  PieceSource source(bytes, 1001);
  read_trace(source, sink);
}

constexpr std::uint64_t kAllDetails =
    PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW;

std::string full_sample(std::uint64_t time, std::uint64_t ip, std::uint64_t period,
                        const std::string& chain) {
  return record(PERF_RECORD_SAMPLE, longs({1, ip, halves(10, 11), time, 1, period}) +
                                        longs({chain.size() / 8}) + chain + bytes(4) + "data");
}

TEST(SampleDetails, ComeFromPerfDataInEitherOrderAndTellZeroFromAbsent) {
  const std::string file = file_form(
      {attr(0, 128, kAllDetails), attr(1)},
      full_sample(3, 0x4010, 2500, longs({std::uint64_t{PERF_CONTEXT_USER}, 0x4010, 0x4020})) +
          full_sample(2, 0, 0, "") + sample(2, 1));
  const std::string full = "4010 2500 [fffffffffffffe00;4010;4020;] data";
  DetailKeeper unordered;
  unordered.ordered = false;
  read_bytes(file, unordered);
  EXPECT_THAT(unordered.samples, ElementsAre(full, "0 0 [] data", "- - - "));

  DetailKeeper filtered;
  TimeCut cut(filtered, 0, std::nullopt);
  read_bytes(file, cut);
  EXPECT_THAT(filtered.samples, ElementsAre("- - - ", "0 0 [] data", full));

  DetailKeeper uninterested;
  uninterested.details = false;
  read_bytes(file, uninterested);
  EXPECT_THAT(uninterested.samples, ElementsAre("- - - ", "- - - data", "- - - data"));
}

TEST(SampleDetails, HaveTheCallChainThatFollowsTheCounts) {
  DetailKeeper keeper;
  read_bytes(pipe_form({attr(0, 128, PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN)},
                       sample(1, 1, longs({1, 50, 5, 1}) + longs({1, 0xabc}))),
             keeper);
  EXPECT_THAT(keeper.samples, ElementsAre("- 5 [abc;] "));
}

TEST(SampleDetails, LackACallChainThatRunsPastItsRecord) {
  DetailKeeper keeper;
  read_bytes(
      pipe_form({attr(0, 128, PERF_SAMPLE_CALLCHAIN)},
                sample(1, 1, longs({2, 7})) + sample(1, 2, longs({1ULL << 61})) + sample(1, 3)),
      keeper);
  EXPECT_THAT(keeper.samples, ElementsAre("- - - ", "- - - ", "- - - "));
}

TEST(SampleDetails, OutliveTheRingAndTakeAFixedPeriodFromTheAttr) {
  for (const bool by_frequency : {false, true}) {
    auto event =
        load_bytes<perf_event_attr>(attr(0, sizeof(perf_event_attr), PERF_SAMPLE_CALLCHAIN).data());
    event.sample_period = 1000;
    event.freq = by_frequency;
    DetailKeeper keeper;
    RecordStream stream(keeper);
    stream.add_event(event, {}, {});
    std::string ring = sample(1, 5, longs({1, 0xabc}));
    stream.push(ring);
    ring.assign(ring.size(), 'x');
    stream.flush();
    EXPECT_THAT(keeper.samples, ElementsAre(by_frequency ? "- - [abc;] " : "- 1000 [abc;] "));
  }
}

TEST(SampleDetails, HaveThePeriodThatTextPrints) {
  DetailKeeper keeper;
  read_bytes("a 7 1.0: 2500 cycles: 4010 main (/a)\na 7 2.0: 0 cycles:\na 7 3.0: x:tick:\n",
             keeper);
  EXPECT_THAT(keeper.samples, ElementsAre("- 2500 - ", "- 0 - ", "- - - "));
  DetailKeeper untimed;
  read_bytes(
      "a  7777       2500 cycles:\n        30 cycles:\na 777777 cycles:\n7 [001] 9 x:tick:\n",
      untimed);
  EXPECT_THAT(untimed.samples, ElementsAre("- 2500 - ", "- 30 - ", "- - - ", "- 9 - "));
}

}  // namespace

}  // namespace forge_stat::trace
