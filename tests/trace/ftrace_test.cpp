// trace.dat and ftrace text, on inputs that are made here or damaged here.

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/file.hpp"
#include "support/mentions.hpp"
#include "trace/read_trace.hpp"
#include "trace/wrappers.hpp"

namespace forge_stat::trace {
namespace {

using Told = std::vector<std::string>;

// Reads the bytes as from a pipe, and keeps a line for each sample and each loss.
struct FtraceRead final : Sink {
  explicit FtraceRead(std::string_view bytes) {
    PieceSource source(bytes, 1000);
    facts = read_trace(source, *this);
  }
  [[nodiscard]] bool needs_order() const override { return true; }
  bool declare(const EventType& /*event*/) override { return true; }

  void take(const Record& record) override {
    if (record.kind == Record::Kind::lost) told.push_back(fmt::format("lost on {}", record.cpu));
    if (record.kind != Record::Kind::sample) return;
    ++samples;
    told.push_back(fmt::format("{} [{}] {}:{}/{} {}", record.time_ns, record.cpu, record.comm,
                               record.pid, record.tid, record.event->name));
    if (const Field* field = record.event->field("n")) {
      told.back() += fmt::format(" {}", record.value(*field).number);
    }
  }

  [[nodiscard]] bool warns(std::string_view code) const {
    return std::ranges::count(facts.diagnostics, code, &Diagnostic::code) == 1;
  }

  TraceFacts facts;
  Told told;
  std::size_t samples = 0;
};

std::string ftrace_refusal(std::string_view bytes) {
  try {
    const FtraceRead read(bytes);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

std::string little(std::uint64_t value, std::size_t bytes) {
  return {reinterpret_cast<const char*>(&value), bytes};
}

// A trace.dat of version 6, whose one event, test:tick, has a field `n` that is a long.
struct MadeDat {
  static std::string entry(unsigned type, std::uint64_t delta) {
    return little(delta << 5 | type, 4);
  }
  static std::string sized(const std::string& text, std::size_t bytes = 8) {
    return little(text.size(), bytes) + text;
  }
  [[nodiscard]] std::string payload(std::uint64_t n) const {
    return little(9, 4) + little(42, 4) + little(n, long_bytes);
  }
  [[nodiscard]] std::string tick(std::uint64_t delta, std::uint64_t n) const {
    return entry(long_bytes == 4 ? 3 : 4, delta) + payload(n);
  }
  // `lost` is -1 for a loss that the page does not count.
  [[nodiscard]] std::string page(std::uint64_t time, const std::string& entries,
                                 int lost = 0) const {
    const std::uint64_t flags = lost == 0 ? 0 : (lost < 0 ? 2ULL : 3ULL) << 30;
    std::string bytes = little(time, 8) + little(entries.size() | flags, long_bytes) + entries +
                        little(std::max(lost, 0), long_bytes);
    bytes.resize(4096);
    return bytes;
  }
  void option(unsigned id, const std::string& content) {
    options += little(id, 2) + sized(content, 4);
  }

  // The top buffer, and then perhaps an instance, each with the pages of two CPUs.
  [[nodiscard]] std::string bytes(const std::vector<std::string>& cpus) const {
    using namespace std::string_literals;
    std::string file =
        "\x17\x08\x44tracing6\0\0"s + little(8, 1) + little(4096, 4) + "header_page\0"s +
        sized(fmt::format("\tfield: local_t commit;\toffset:8;\tsize:{};\n"
                          "\tfield: char data;\toffset:{};\tsize:4080;\n",
                          long_bytes, 8 + long_bytes)) +
        "header_event\0"s + sized("") + little(0, 4) + little(1, 4) + "test\0"s + little(1, 4) +
        sized(fmt::format("name: tick\nID: 9\nformat:\n\tfield:long n;\toffset:8;\tsize:{};\n",
                          long_bytes)) +
        little(0, 8) + sized("42 my task\n") + little(2, 4) + "options  \0"s + options;
    if (cpus.size() > 2) file += little(3, 2) + sized(little(2048, 8) + "gpu\0"s, 4);
    file += little(0, 2);
    std::string data;
    for (std::size_t i = 0; i < cpus.size(); ++i) {
      if (i == 2) file.resize(2048);
      if (i % 2 == 0) file += "flyrecord\0"s;
      file += little(4096 + data.size(), 8) + little(cpus[i].size(), 8);
      data += cpus[i];
    }
    file.resize(4096);
    return file + data;
  }

  std::size_t long_bytes = 8;
  std::string options;
};

std::string told_tick(std::uint64_t ns, int cpu, int n) {
  return fmt::format("{} [{}] my task:-1/42 test:tick {}", ns, cpu, n);
}

TEST(TraceDat, ReadsEveryKindOfEntryFrom32And64BitKernels) {
  for (const std::size_t long_bytes : {4, 8}) {
    const MadeDat dat{long_bytes};
    std::string large = dat.payload(3);
    large.resize(200);
    const std::string entries = dat.tick(1, 1) + MadeDat::entry(30, 5) + little(2, 4) +
                                dat.tick(0, 2) + MadeDat::entry(29, 1) + little(12, 4) +
                                little(0, 8) + MadeDat::entry(0, 9) + little(204, 4) + large +
                                MadeDat::entry(31, 7) + little(8, 4) + dat.tick(0, 4) +
                                MadeDat::entry(29, 0) + dat.tick(1, 99);
    const FtraceRead read(dat.bytes({dat.page(100, entries), dat.page(150, dat.tick(0, 5), 7)}));
    EXPECT_EQ(read.told, (Told{"lost on 1", told_tick(101, 0, 1), "lost on 1", told_tick(150, 1, 5),
                               told_tick(106 + (2 << 27), 0, 2), told_tick(116 + (2 << 27), 0, 3),
                               told_tick(7 + (8 << 27), 0, 4)}));
    EXPECT_EQ(read.facts.lost, 7U);
  }
}

TEST(TraceDat, MergesInstancesAndTakesProcessesFromGpuvis) {
  MadeDat dat;
  dat.option(8, "42 40\n");
  const FtraceRead read(
      dat.bytes({dat.page(20, dat.tick(0, 1)), "", "", dat.page(10, dat.tick(0, 2))}));
  EXPECT_EQ(read.told,
            (Told{"10 [1] my task:40/42 test:tick 2", "20 [0] my task:40/42 test:tick 1"}));
  EXPECT_TRUE(read.facts.diagnostics.empty());
}

TEST(TraceDat, AnEventInTwoInstancesIsTakenOnce) {
  const MadeDat dat;
  const std::string both = dat.tick(0, 1) + dat.tick(10, 2);
  const Told truth{told_tick(10, 0, 1), told_tick(20, 0, 2)};
  const FtraceRead same(dat.bytes({dat.page(11, both), "", dat.page(10, both), ""}));
  EXPECT_EQ(same.told, truth);
  EXPECT_TRUE(same.facts.diagnostics.empty());
  const FtraceRead filtered(dat.bytes({dat.page(10, both), "", dat.page(21, dat.tick(0, 2)), ""}));
  EXPECT_EQ(filtered.told, truth);
  EXPECT_TRUE(filtered.warns("ftrace_instances_differ"));
}

TEST(TraceDat, ALossThatNoPageCountsComesFromTheStatisticsOrIsUnknown) {
  MadeDat dat;
  const std::vector<std::string> cpus{
      dat.page(10, dat.tick(0, 1)) + dat.page(30, dat.tick(0, 2), -1),
      dat.page(20, dat.tick(0, 3) + dat.tick(20, 4))};
  EXPECT_TRUE(FtraceRead(dat.bytes(cpus)).facts.hides_loss);
  dat.option(2, "CPU: 0\noverrun: 50\ncommit overrun: 0\ndropped events: 6\n");
  const FtraceRead read(dat.bytes(cpus));
  EXPECT_FALSE(read.facts.hides_loss);
  EXPECT_EQ(read.facts.lost, 56U);
  EXPECT_EQ(read.told, (Told{told_tick(10, 0, 1), "lost on 0", told_tick(20, 1, 3), "lost on 0",
                             told_tick(30, 0, 2), "lost on 0", told_tick(40, 1, 4)}));
}

TEST(TraceDat, TicksAreNotTakenForNanoseconds) {
  MadeDat dat;
  dat.option(4, "local [x86-tsc]\n");
  const std::vector<std::string> cpus{dat.page(1ULL << 40, dat.tick(0, 1)), ""};
  const FtraceRead ticks(dat.bytes(cpus));
  EXPECT_TRUE(ticks.facts.hides_times && ticks.warns("trace_dat_clocks_unusable"));
  dat.option(14, little(3, 4) + little(2, 4) + little(0, 8));
  EXPECT_EQ(FtraceRead(dat.bytes(cpus)).told, Told{told_tick(3ULL << 38, 0, 1)});
}

TEST(TraceDat, ACutOrDamagedFileGivesWhatItHolds) {
  const MadeDat dat;
  const std::string two = dat.tick(0, 1) + dat.tick(1, 2);
  std::string file = dat.bytes({dat.page(10, two), dat.page(20, two)});
  for (const auto& [size, samples] :
       {std::pair{4096, 0U}, {4096 + 16 + 25, 1U}, {8192, 2U}, {8200, 2U}, {12'000, 4U}}) {
    const FtraceRead read(file.substr(0, size));
    EXPECT_EQ(read.samples, samples) << size;
    EXPECT_TRUE(read.facts.truncated && read.warns("trace_dat_cut_short")) << size;
  }
  EXPECT_TRUE(mentions(ftrace_refusal(file.substr(0, 100)), "cut short"));
  file[4096 + 10] = 1;  // The first page's length.
  const FtraceRead damaged(file);
  EXPECT_EQ(damaged.samples, 2U);
  EXPECT_TRUE(damaged.facts.hides_loss && damaged.warns("trace_dat_damaged"));
  file[12] = 1;
  EXPECT_TRUE(mentions(ftrace_refusal(file), "big-endian"));
}

TEST(TraceDat, ADamagedChunkCostsOnlyItsOwnEvents) {
  std::string file =
      read_file(FORGE_STAT_SOURCE_DIR "/tests/fixtures/ftrace/overrun/trace.dat").value();
  EXPECT_TRUE(mentions(ftrace_refusal(file.substr(0, 10'000)), "cut short"));
  file[0x2000 + 12] = 0;  // The first byte of CPU 0's only zstd frame.
  const FtraceRead read(file);
  EXPECT_EQ(read.samples, 165U);
  EXPECT_TRUE(read.warns("trace_dat_damaged"));
  EXPECT_TRUE(mentions(ftrace_refusal(file.replace(18, 4, "zlib")), "trace-cmd convert"));
}

TEST(FtraceText, SplitsTheTaskFromItsId) {
  for (const auto& [line, told] : std::vector<std::pair<std::string, std::string>>{
           {"            bash-1977  [001] .... 5.000001: my_event: n=3",
            "5000001000 [1] bash:-1/1977 my_event 3"},
           {"  a-1 b: c-2-7 (  6) [001] 5.1: sched_x: n=3",
            "5100000000 [1] a-1 b: c-2:6/7 sched:sched_x 3"},
           {"gpu:             game-113   [002]     2.5: my_event: n=1",
            "2500000000 [2] game:-1/113 my_event 1"},
           {"   <...>-9      12dNh.. 7us!: my_event: n=1", "7000 [12] :-1/9 my_event 1"},
           {" sh-9 [000] ..... 1.0: tracing_mark_write: hello\nworld",
            "1000000000 [0] sh:-1/9 ftrace:print"},
           {" sh-9 [000] ..... 1.0: mutex_unlock <-rb_simple_write",
            "1000000000 [0] sh:-1/9 ftrace:function"},
           {" sh-9 [000] ..... 1.0: sys_read -> 0x1",
            "1000000000 [0] sh:-1/9 syscalls:sys_exit_read"},
           {" sh-9 [000] ..... 1234: my_event: n=1", "0 [0] sh:-1/9 my_event 1"},
           // These two are perf script's.
           {"gcc-12 [000] 1.000000: sched:sched_x: n=1",
            "1000000000 [0] gcc-12:-1/-1 sched:sched_x 1"},
           {"gcc-12 77 [000] 1.000000: 5 inst_retired:",
            "1000000000 [0] gcc-12:-1/77 inst_retired"}}) {
    EXPECT_EQ(FtraceRead(line + "\n").told, Told{told});
  }
}

TEST(FtraceText, AGapStartsAtTheCpusLastEventBeforeIt) {
  const FtraceRead read(
      " a-1 [000] 1.0: my_event:\n b-2 [001] 2.0: my_event:\n b-2 [001] 3.0: my_event:\n"
      "CPU:0 [LOST 4 EVENTS]\n a-1 [000] 4.0: my_event:\n b-2 [001] 5.0: my_event:\n");
  ASSERT_EQ(read.told.size(), 8U);
  for (const int i : {1, 3, 5}) EXPECT_EQ(read.told[i], "lost on 0");
  EXPECT_EQ(read.facts.lost, 4U);
}

TEST(FtraceText, ALossThatItDoesNotCountIsNotZero) {
  const std::string line = " a-1 [000] 1.0: my_event: n=1\n";
  EXPECT_FALSE(FtraceRead("cpus=1\n" + line).facts.hides_loss);
  for (const char* start :
       {"", "cpus=1\nCPU:0 [EVENTS DROPPED]\n", "##### CPU 0 buffer started ####\n"}) {
    EXPECT_TRUE(FtraceRead(start + line).facts.hides_loss) << start;
  }
}

TEST(FtraceText, InstancesShareEventsButNotMarkers) {
  const auto line = [](char instance, int cpu, std::string_view body) {
    return fmt::format("{}:             game-113   [00{}]     2.5: {}\n", instance, cpu, body);
  };
  const std::string text = "cpus=2\n" + line('a', 0, "my_event: n=1") +
                           line('b', 0, "my_event: n=1") + line('b', 1, "my_event: n=2") +
                           line('a', 0, "print: one") + line('b', 0, "print: two");
  const FtraceRead read(text);
  EXPECT_EQ(read.samples, 4U);
  EXPECT_EQ(read.facts.events.size(), 2U);
  EXPECT_TRUE(read.facts.diagnostics.empty());
  EXPECT_TRUE(FtraceRead(text + line('b', 0, "my_event: n=3")).warns("ftrace_instances_differ"));
}

TEST(FtraceText, WarnsOfFewerEventsThanItsHeaderCounts) {
  const std::string line = " a-1 [000] 2.0: my_event: n=1\n";
  const std::string start = "# entries-in-buffer/entries-written: 2/2   #P:1\n" + line;
  const FtraceRead cut(start);
  ASSERT_TRUE(cut.facts.truncated && cut.warns("ftrace_text_incomplete"));
  EXPECT_TRUE(mentions(cut.facts.diagnostics[0].message(), "1 of the 2 events"));
  EXPECT_TRUE(FtraceRead(start + line).facts.diagnostics.empty());
}

TEST(FtraceText, SaysWhatIsWrong) {
  const std::string line = " a-1 [000] 2.0: my_event: n=1\n";
  EXPECT_TRUE(FtraceRead(line + " a-1 [000] 2.5: my_event: n=").warns("text_cut_short"));
  EXPECT_TRUE(FtraceRead(line + " a-1 [000] 1.0: my_event: n=1\n").warns("ftrace_out_of_order"));
  EXPECT_TRUE(mentions(ftrace_refusal(line + "rubbish\n"), "line 2: not a line of ftrace text"));
  EXPECT_TRUE(mentions(ftrace_refusal(line + "\x1b[32m" + line), "colour code"));
  EXPECT_TRUE(mentions(ftrace_refusal("# tracer: nop\n"), "no events"));
  EXPECT_TRUE(mentions(ftrace_refusal("# tracer: function_graph\n"), "function_graph"));
  EXPECT_TRUE(mentions(ftrace_refusal(" a-1 [99999] 2.0: my_event:\n"), "past the limit"));
  EXPECT_TRUE(mentions(ftrace_refusal("# " + std::string(600, 'x') + "\n" + line), "ftrace text"));
}

}  // namespace
}  // namespace forge_stat::trace
