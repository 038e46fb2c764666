#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <random>

#include "analysis/script.hpp"
#include "analysis/summary/summary_analyser.hpp"
#include "analysis/summary/trace_summary.hpp"
#include "base/clock.hpp"
#include "base/error.hpp"
#include "report/json.hpp"
#include "support/mentions.hpp"
#include "trace/format.hpp"
#include "trace/time_cut.hpp"

namespace forge_stat::analysis {
namespace {

using nlohmann::json;

struct Trace {
  explicit Trace(SummaryOptions request = {}) : analyser(std::move(request)) {}

  json exported() {
    return json::parse(
        report::json_text(summary_section(analyser.summary(facts, diagnostics))->json()));
  }
  std::string printed() { return summary_text(analyser.summary(facts, diagnostics)); }
  Names codes() {
    diagnostics.clear();
    printed();
    Names all;
    for (const Diagnostic& each : diagnostics) all.push_back(each.code);
    return all;
  }

  SummaryAnalyser analyser;
  Script script{analyser};
  trace::TraceFacts facts;
  Diagnostics diagnostics;
};

TEST(Summary, GivesRatesOverTheWindowAndActivityByCpu) {
  Trace trace;
  const trace::EventType& rare = trace.script.declare("b:rare");
  const trace::EventType& often = trace.script.declare("c:often");
  trace.script.declare("a:never");
  for (int i = 0; i < 7; ++i) trace.script.sample(often, 5 * kSecond, i < 6 ? 3 : 1, 1);
  trace.script.sample(rare, 6 * kSecond, 0, 1);
  trace.script.sample(rare, 4 * kSecond, 0, 1);

  const json summary = trace.exported();
  EXPECT_EQ(summary["window"]["start_ns"], 4 * kSecond);
  EXPECT_EQ(summary["window"]["end_ns"], 6 * kSecond);
  EXPECT_EQ(summary["per_sec"], 4.5);
  EXPECT_EQ(summary["events"][0], json::parse(R"({"event": "c:often", "status": "sampled",
            "samples": 7, "count": null, "lost": 0, "per_sec": 3.5})"));
  EXPECT_EQ(summary["events"][2]["samples"], 0);
  EXPECT_EQ(summary["cpus"]["observed"], 3);
  EXPECT_EQ(summary["cpus"]["median_per_sec"], 1);
  EXPECT_EQ(summary["cpus"]["max_to_median"], 3);
  EXPECT_EQ(summary["cpus"]["top"][0], json::parse(R"({"cpu": 3, "samples": 6, "per_sec": 3})"));
}

TEST(Summary, HasNoRatesOverAnEmptyWindowAndNoZeroForAnUnsupportedEvent) {
  Trace trace;
  trace.script.sample(trace.script.declare("a:once"), 7, 0, 1);
  trace.script.declare("cycles");
  trace.facts.events = {{}, {.unsupported = "no PMU"}};
  const json summary = trace.exported();
  EXPECT_EQ(summary["per_sec"], nullptr);
  EXPECT_EQ(summary["events"][0]["per_sec"], nullptr);
  EXPECT_EQ(summary["events"][1]["samples"], nullptr);
  EXPECT_EQ(summary["events"][1]["reason"], "no PMU");
  EXPECT_NE(trace.printed().find("<not supported>"), std::string::npos);
}

TEST(Summary, CutsALongTailOfEventsAndSaysSoButKeepsThoseWithLosses) {
  Trace trace;
  for (int i = 0; i < 300; ++i)
    trace.script.sample(trace.script.declare(fmt::format("e:{:03}", i)), 1, i, 1);
  trace.facts.events.resize(300);
  trace.facts.events[299].lost = 5;
  const json summary = trace.exported();
  EXPECT_EQ(summary["events"].size() + summary["events_omitted"].get<std::size_t>(), 300U);
  EXPECT_EQ(summary["events"].back()["lost"], 5);
  EXPECT_EQ(summary["cpus"]["top"].size(), 8U);
  EXPECT_LT(summary.dump().size(), 8000U);
  EXPECT_NE(trace.printed().find("279 more events, with 279 samples"), std::string::npos);
}

TEST(Summary, IntervalsHaveTheirOwnRates) {
  Trace trace;
  const trace::EventType& event = trace.script.declare("a:b");
  for (const std::uint64_t second : {1, 2}) {
    for (std::uint64_t i = 0; i < 10 * second; ++i)
      trace.script.sample(event, second * kSecond, 0, 1);
    trace.facts.window = {0, second * kSecond, second * kSecond};
    trace.facts.events = {{.count = 100 * second * second}};
    trace.analyser.next_interval(trace.facts);
  }
  const json second = trace.exported()["intervals"][1];
  EXPECT_EQ(second["window"]["start_ns"], kSecond);
  EXPECT_EQ(second["per_sec"], 20);
  EXPECT_EQ(second["events"][0]["count"], 300);
}

TEST(Fields, GiveTopValuesQuantilesAndAHistogram) {
  Trace trace({.fields = {"ret"}});
  const trace::EventType& event = trace.script.declare("a:b", {"ret"});
  for (int value = -4; value <= 93; ++value) trace.script.sample(event, 1, 0, 1, {number(value)});
  for (int i = 0; i < 2; ++i) trace.script.sample(event, 1, 0, 1, {number(-2)});
  const json field = trace.exported()["fields"][0];
  EXPECT_EQ(field["top"][0], json::parse(R"({"value": -2, "samples": 3, "weight": 3})"));
  EXPECT_EQ(field["other_samples"], 88);
  EXPECT_EQ(field["quantiles"], json::parse(R"({"min": -4, "p50": 43, "p90": 83, "p99": 92,
            "max": 93, "exact": true})"));
  EXPECT_EQ(field["histogram"][1],
            json::parse(R"({"from": -3, "to": -2, "samples": 4, "weight": 4})"));
  EXPECT_EQ(field["histogram"].back(),
            json::parse(R"({"from": 64, "to": 127, "samples": 30, "weight": 30})"));
}

TEST(Fields, AFrequentValueSurvivesAFloodOfOthersWithinTheStatedError) {
  Trace trace({.fields = {"n"}});
  const trace::EventType& event = trace.script.declare("a:b", {"n"});
  for (int i = 1; i <= 40'000; ++i) {
    trace.script.sample(event, 1, 0, 1, {number(i % 40 == 0 ? -1 : i)});
  }
  const json field = trace.exported()["fields"][0];
  const auto seen = field["top"][0]["samples"].get<int>();
  EXPECT_EQ(field["top"][0]["value"], -1);
  EXPECT_LE(seen, 1000);
  EXPECT_GT(field["max_undercount"], 0);
  EXPECT_GE(seen + field["max_undercount"].get<int>(), 1000);
  EXPECT_EQ(field["quantiles"]["exact"], false);
  EXPECT_NEAR(field["quantiles"]["p50"].get<double>(), 19'487, 195);
}

TEST(Fields, CommFollowsForkAndExecAndStaysText) {
  Trace trace({.fields = {"comm"}});
  const trace::EventType& event = trace.script.declare("a:b");
  trace.analyser.take({.kind = trace::Record::Kind::comm, .tid = 1, .comm = "sh"});
  trace.analyser.take({.kind = trace::Record::Kind::fork, .tid = 2, .parent_tid = 1, .time_ns = 1});
  trace.script.sample(event, 2, 0, 2);
  trace.analyser.take(
      {.kind = trace::Record::Kind::comm, .tid = 2, .time_ns = 3, .comm = "\"\033[2J\xff"});
  for (const std::uint64_t ns : {4, 5}) trace.script.sample(event, ns, 0, 2);
  EXPECT_EQ(trace.exported()["fields"][0]["top"], json::parse(R"([
            {"value": "\"\u001b[2J\ufffd", "samples": 2, "weight": 2},
            {"value": "sh", "samples": 1, "weight": 1}])"));
  EXPECT_EQ(trace.printed().find('\033'), std::string::npos);
}

TEST(Fields, AnUnknownFieldOrSpanEventIsAnError) {
  for (const SummaryOptions& request :
       {SummaryOptions{.fields = {"cuont"}}, SummaryOptions{.spans = {{"a:b", "a:c"}}},
        SummaryOptions{.spans = {{"a:b", "a:b", "key"}}}}) {
    Trace trace(request);
    trace.script.declare("a:b", {"count"});
    EXPECT_THROW(trace.analyser.require_all_found(), Error);
  }
  for (const char* span : {"a", "a,", "a,b,c,d", "a:*,b"})
    EXPECT_THROW(SpanRequest::parse(span), Error);
}

TEST(Distribution, QuantilesAreWithinOnePercentOfTheSortedValues) {
  std::mt19937_64 random(5);
  for (const std::size_t size : {1, 2, 256, 257, 5000}) {
    Distribution distribution;
    std::vector<std::uint64_t> values(size);
    for (std::uint64_t& value : values) {
      value = random();
      distribution.add(value >>= random() % 64);
    }
    std::sort(values.begin(), values.end());
    for (std::size_t rank = 1; rank <= size; rank += 1 + size / 100) {
      const auto truth = static_cast<double>(values[rank - 1]);
      EXPECT_NEAR(static_cast<double>(distribution.at_rank(rank)), truth,
                  size <= 256 ? 0 : truth / 100);
    }
  }
}

TEST(Spans, PairByThreadOrByKey) {
  Trace trace({.spans = {{"io:start", "io:end"}, {"io:start", "io:end", "id"}}});
  const trace::EventType& start = trace.script.declare("io:start", {"id"});
  const trace::EventType& end = trace.script.declare("io:end", {"id"});
  trace.script.sample(end, 5, 0, 1, {number(9)});
  trace.script.sample(start, 10, 0, 1, {number(7)});
  trace.script.sample(start, 20, 1, 2, {number(8)});
  trace.script.sample(end, 100, 0, 1, {number(8)});
  trace.script.sample(end, 1000, 1, 2, {number(7)});
  trace.script.sample(start, 2000, 1, 2, {number(6)});
  const json spans = trace.exported()["spans"];
  EXPECT_EQ(spans[0], json::parse(R"({"start": "io:start", "end": "io:end", "key": null, "pairs": 2,
            "unpaired": 2, "unpaired_starts": 1, "unpaired_ends": 1, "ends_from_all_tasks": false,
            "total_ns": 1070, "p50_ns": 90, "p99_ns": 980, "max_ns": 980})"));
  EXPECT_EQ(spans[1]["p50_ns"], 80);
  EXPECT_EQ(spans[1]["max_ns"], 990);
}

TEST(Spans, NeverReachAcrossLostRecordsOrAPause) {
  for (const trace::Record::Kind kind : {trace::Record::Kind::lost, trace::Record::Kind::resumed}) {
    Trace trace({.spans = {{"a:start", "a:end"}}});
    trace.script.sample(trace.script.declare("a:start"), 10, 0, 1);
    trace.analyser.take({.kind = kind, .cpu = 0, .time_ns = 500});
    trace.script.sample(trace.script.declare("a:end"), 900, 0, 1);
    const json span = trace.exported()["spans"][0];
    EXPECT_EQ(span["pairs"], 0);
    EXPECT_EQ(span["unpaired"], 2);
    EXPECT_EQ(span["max_ns"], nullptr);
  }
}

TEST(Spans, TooManyOpenOnesAreGivenUpWithANote) {
  Trace trace({.spans = {{"a:start", "a:end"}}});
  const trace::EventType& start = trace.script.declare("a:start");
  for (int tid = 1; tid <= 70'000; ++tid) trace.script.sample(start, tid, 0, tid);
  EXPECT_EQ(trace.exported()["spans"][0]["unpaired"], 70'000);
  EXPECT_EQ(trace.codes(), (Names{"spans_overflow", "spans_unpaired"}));
}

TEST(TimeCut, KeepsAStretchMeasuredFromTheFirstSample) {
  Trace trace;
  trace::TimeCut cut(trace.analyser, 20, 30);
  Script script(cut);
  const trace::EventType& event = script.declare("a:b");
  for (std::uint64_t ns = 1000; ns < 1100; ns += 10) script.sample(event, ns, 0, 1);
  EXPECT_EQ(trace.exported()["window"],
            json::parse(R"({"start_ns": 1020, "end_ns": 1040, "duration_ns": 20})"));
}

TEST(Summary, ShowsTheShareOfTheTimeThatASamplerHadACounter) {
  Trace trace;
  trace.script.declare("cycles");
  trace.facts.window = {0, 1000, 1000};
  trace.facts.events = {{.count = 8, .enabled_ns = 400, .running_ns = 100}};
  trace.analyser.next_interval(trace.facts);
  trace.facts.events = {{.count = 9, .enabled_ns = 1000, .running_ns = 500}};
  EXPECT_EQ(trace.analyser.next_interval(trace.facts).events.at(0).running_ns, 400U);
  EXPECT_EQ(trace.exported()["events"][0]["enabled_ns"], 1000);
  EXPECT_EQ(trace.exported()["events"][0]["running_ns"], 500);
  EXPECT_NE(trace.printed().find("'cycles'  (50.00%)\n"), std::string::npos);
}

TEST(Summary, ClaimsNoZeroLossForATraceThatHidesLoss) {
  Trace trace;
  trace.script.sample(trace.script.declare("a:b"), 7, 0, 1);
  trace.facts.hides_loss = true;
  EXPECT_EQ(trace.exported()["lost"], nullptr);
  EXPECT_TRUE(trace.printed().starts_with(" Trace summary: 1 sample, in"));
}

TEST(Fields, HaveNoQuantilesUnlessEveryValueIsANumber) {
  Trace trace({.fields = {"pfn"}});
  const trace::EventType& event = trace.script.declare("a:b", {"pfn"});
  trace.script.sample(event, 1, 0, 1, {number(1234)});
  trace.script.sample(event, 2, 0, 1, {text("12ab")});
  EXPECT_EQ(trace.exported()["fields"][0]["quantiles"], nullptr);
  EXPECT_EQ(trace.exported()["fields"][0]["histogram"].size(), 0U);
}

TEST(Fields, LongValuesAreCutBetweenCharactersAndStillPairOnlyWithThemselves) {
  Trace trace({.fields = {"path", "data"}, .spans = {{"a:b", "a:b", "path"}}});
  const trace::EventType& event = trace.script.declare("a:b", {"path", "data"});
  const std::string start(127, 'x');
  const std::string zeros(200, '\0');
  for (const char* end : {"\u20ac1", "\u20ac2", "\u20ac1"}) {
    trace.script.sample(event, 1, 0, 1,
                        {text(start + end), {trace::FieldValue::Kind::bytes, 0, zeros}});
  }
  const json summary = trace.exported();
  EXPECT_EQ(summary["fields"][0]["top"][0]["value"], start + "...");
  EXPECT_EQ(summary["fields"][1]["top"][0]["value"], std::string(256, '0') + "...");
  EXPECT_EQ(summary["spans"][0]["pairs"], 1);
}

TEST(Spans, OfAnUnsupportedEventAreNotZero) {
  Trace trace({.spans = {{"a:start", "a:end"}}});
  trace.script.declare("a:start");
  trace.script.declare("a:end");
  trace.facts.events = {{}, {.unsupported = "no permission"}};
  for (const char* key : {"pairs", "unpaired", "total_ns", "max_ns"}) {
    EXPECT_EQ(trace.exported()["spans"][0][key], nullptr) << key;
  }
  EXPECT_EQ(trace.printed().find("pairs"), std::string::npos);
}

TEST(TimeCut, MeasuresATraceOfSwitchRecordsAndKnowsOneWithoutTimes) {
  Trace trace;
  trace::TimeCut cut(trace.analyser, 20, 30);
  EXPECT_FALSE(cut.length_ns());
  cut.take({.kind = trace::Record::Kind::switch_out, .time_ns = 1000});
  cut.take({.kind = trace::Record::Kind::switch_in, .time_ns = 1070});
  EXPECT_EQ(cut.length_ns(), 70U);

  trace::TimeCut timeless(trace.analyser, 0, 30);
  Script script(timeless);
  script.sample(script.declare("a:b"), 0, 0, 1);
  EXPECT_FALSE(timeless.length_ns());
}

TEST(Fields, RankShareAndTakeQuantilesByThePeriods) {
  Trace trace({.fields = {"size"}});
  const trace::EventType& event = trace.script.declare("a:b", {"size"});
  for (int i = 0; i < 36; ++i) trace.script.sample(event, 1, 0, 1, {number(1)}, 10);
  trace.script.sample(event, 1, 0, 1, {number(4096)}, 640);
  const json field = trace.exported()["fields"][0];
  EXPECT_EQ(field["top"], json::parse(R"([{"value": 4096, "samples": 1, "weight": 640},
            {"value": 1, "samples": 36, "weight": 360}])"));
  EXPECT_EQ(field["weight"], 1000);
  EXPECT_EQ(field["quantiles"]["p50"], 4096);
  EXPECT_EQ(field["quantiles"]["exact"], false);
  EXPECT_EQ(field["histogram"][1]["weight"], 640);
  EXPECT_TRUE(mentions(trace.printed(), "estimated from 37 samples"));
  EXPECT_TRUE(mentions(trace.printed(), "64.0%  4096"));
}

TEST(Fields, AHeavyValueThatComesLateSurvivesAFloodWithinTheStatedError) {
  Trace trace({.fields = {"n"}});
  const trace::EventType& event = trace.script.declare("a:b", {"n"});
  trace.script.sample(event, 1, 0, 1, {number(0)}, 1);
  for (int i = 1; i <= 20'000; ++i) {
    trace.script.sample(event, 1, 0, 1, {number(i)}, 3);
    if (i == 10'000) trace.script.sample(event, 1, 0, 1, {number(0)}, 19'999);
  }
  const json field = trace.exported()["fields"][0];
  EXPECT_EQ(field["top"][0], json::parse(R"({"value": 0, "samples": 1, "weight": 19999})"));
  EXPECT_GE(field["max_weight_undercount"], 1);
  EXPECT_LE(field["max_weight_undercount"], 80'000 / 2048);
  // Half of 80,000 is the 20,000 zeros and a third of the rest.
  EXPECT_NEAR(field["quantiles"]["p50"].get<double>(), 6667, 67);
}

TEST(Fields, APeriodThatIsATimeWeighsSharesButNotQuantiles) {
  Trace trace({.fields = {"runtime"}});
  const trace::EventType& event = trace.script.declare("sched:sched_stat_runtime", {"runtime"});
  for (const int ns : {5, 5, 900}) trace.script.sample(event, 1, 0, 1, {number(ns)}, ns);
  const json field = trace.exported()["fields"][0];
  EXPECT_EQ(field["top"][0]["weight"], 900);
  EXPECT_EQ(field["quantiles"]["p50"], 5);
  EXPECT_EQ(field["quantiles"]["exact"], true);
}

TEST(Fields, WithoutPeriodsThereIsNoWeightAndAWarning) {
  Trace trace({.fields = {"tid"}});
  const trace::EventType cycles{.name = "cycles"};
  trace.analyser.declare(cycles);
  trace.script.sample(cycles, 1, 0, 7);
  EXPECT_EQ(trace.exported()["fields"][0]["top"][0]["weight"], nullptr);
  EXPECT_EQ(trace.codes(), Names{"periods_unknown"});
}

TEST(Fields, AbsurdPeriodsOverflowNothing) {
  Trace trace({.fields = {"n"}});
  const trace::EventType& event = trace.script.declare("a:b", {"n"});
  for (const int n : {1, 2, 3}) trace.script.sample(event, 1, 0, 1, {number(n)}, UINT64_MAX - 1);
  EXPECT_EQ(trace.exported()["fields"][0]["weight"], UINT64_MAX);
  EXPECT_TRUE(mentions(trace.printed(), "p99 1,"));
}

TEST(Fields, TheFormatTellsWhichNumbersAreAddresses) {
  const Names names{"at", "addr", "len", "width", "shifted", "end"};
  std::string format = "name: x\nID: 9\n";
  for (const std::string& name : names)
    format += "field:unsigned long " + name + "; offset:0; size:8; signed:0;\n";
  format += R"F(print fmt: "100%% \"a,b\" %*s %ps addr: 0x%08lx, %lx %p %lu", REC->width, )F"
            R"F(f(1, ","), (void *)REC->at, ((unsigned long)(REC->addr)), REC->len, )F"
            "(void *)(REC->shifted << 12), REC->end\n";
  trace::EventType event{.name = "a:x"};
  trace::parse_format(format, event);
  Trace trace({.fields = names});
  trace.analyser.declare(event);
  const std::uint64_t value = 0x7f0012ab;
  trace.analyser.take({.event = &event, .payload = {reinterpret_cast<const char*>(&value), 8}});

  const json fields = trace.exported()["fields"];
  ASSERT_EQ(fields.size(), names.size());
  for (const json& field : fields) {
    const bool address = field["field"] == "at" || field["field"] == "addr";
    EXPECT_EQ(field["top"][0]["value"], value) << "it was released as a number";
    EXPECT_EQ(field["top"][0].value("hex", ""), address ? "0x7f0012ab" : "") << field;
    EXPECT_EQ(field["quantiles"].is_null(), address) << field;
  }
  EXPECT_TRUE(mentions(trace.printed(), "100.0%  0x7f0012ab"));
}

TEST(Spans, ManyWithoutAPartnerAreAWarningAndAFewAreNot) {
  for (const auto& [pairs, lone, warns] :
       {std::tuple(26, 717, true), {0, 5, true}, {2, 4, false}, {1000, 20, false}}) {
    for (const bool lone_starts : {true, false}) {
      Trace trace({.spans = {{"a:start", "a:end"}}});
      const trace::EventType& start = trace.script.declare("a:start");
      const trace::EventType& end = trace.script.declare("a:end");
      for (int tid = 1; tid <= pairs + lone; ++tid) {
        if (tid <= pairs || lone_starts) trace.script.sample(start, 1, 0, tid);
        if (tid <= pairs || !lone_starts) trace.script.sample(end, 2, 0, tid);
      }
      EXPECT_EQ(trace.codes(), warns ? Names{"spans_unpaired"} : Names()) << pairs;
    }
  }
  Trace gaps({.spans = {{"a:b", "a:b"}}});
  const trace::EventType& event = gaps.script.declare("a:b");
  for (int i = 0; i < 100; ++i) gaps.script.sample(event, 1 + i, 0, 1 + i % 50);
  EXPECT_EQ(gaps.codes(), Names());
}

TEST(Spans, TakeEachEndOnceFromTheCopyThatCoversEveryCpu) {
  Trace trace({.spans = {{"io:start", "io:end", "id"}, {"io:start", "io:end"}}});
  const trace::EventType& start = trace.script.declare("io:start", {"id"});
  const trace::EventType& end = trace.script.declare("io:end", {"id"});
  const trace::EventType& copy = trace.script.declare("io:end:everywhere", {"id"});
  trace.script.sample(start, 10, 0, 1, {number(7)});
  trace.script.sample(copy, 20, 1, 0, {number(99)});
  trace.script.sample(copy, 30, 1, 0, {number(7)});
  trace.script.sample(start, 40, 0, 1, {number(8)});
  trace.script.sample(end, 45, 0, 1, {number(8)});
  trace.script.sample(copy, 45, 0, 1, {number(8)});
  const json spans = trace.exported()["spans"];
  EXPECT_EQ(spans[0]["total_ns"], 25);
  EXPECT_EQ(spans[0]["unpaired"], 0);
  EXPECT_EQ(spans[0]["ends_from_all_tasks"], true);
  EXPECT_EQ(spans[1]["total_ns"], 5);
  EXPECT_EQ(spans[1]["unpaired"], 1);
}

TEST(Spans, AskForEndsEverywhereOnlyIfTheKeyCanBeSharedAndSayWhenRefused) {
  Trace trace({.spans = {{"io:start", "io:end", "id"},
                         {"a:start", "a:end"},
                         {"b:start", "b:end", "common_tid"},
                         {"syscalls:sys_enter_read", "syscalls:sys_enter_close", "fd"}}});
  NeededEvents needed;
  trace.analyser.add_needed_events(needed);
  EXPECT_EQ(needed.also_everywhere, Names{"io:end"});
  const auto why = [](std::string_view name) {
    return name == "io:end:everywhere" ? std::optional<std::string>("no permission") : std::nullopt;
  };
  trace.analyser.diagnose_absent(why, trace.diagnostics);
  ASSERT_EQ(trace.diagnostics.size(), 1U);
  EXPECT_TRUE(mentions(trace.diagnostics[0].message(), "stay unpaired: no permission"));
}

TEST(Spans, OfAnEventThatSkipsHitsAreAWarning) {
  Trace trace({.spans = {{"a:start", "a:end"}}});
  trace.script.sample(trace.script.declare("a:start"), 1, 0, 1, {}, 10);
  trace.script.sample(trace.script.declare("a:end"), 2, 0, 1, {}, 1);
  EXPECT_EQ(trace.codes(), Names{"span_hits_skipped"});
}

}  // namespace
}  // namespace forge_stat::analysis
