#include <archive.h>
#include <archive_entry.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "support/temp_folder.hpp"
#include "trace/import/line_reader.hpp"
#include "trace/read_trace.hpp"
#include "trace/wrappers.hpp"

namespace forge_stat::trace {
namespace {

using Lines = std::vector<std::string>;

std::string fixture(std::string_view name) {
  return fmt::format("{}/tests/fixtures/{}", FORGE_STAT_SOURCE_DIR, name);
}

std::string show(const FieldValue& value) {
  using Kind = FieldValue::Kind;
  if (value.kind == Kind::missing) return "?";
  if (value.kind == Kind::text) return fmt::format("'{}'", value.text);
  if (value.kind == Kind::bytes) return fmt::format("{} bytes", value.text.size());
  if (value.kind == Kind::address) return fmt::format("{:#x}", value.number);
  if (value.kind == Kind::unsigned_number) return std::to_string(value.number);
  return std::to_string(static_cast<std::int64_t>(value.number));
}

struct Transcript final : Sink {
  [[nodiscard]] bool needs_order() const override { return true; }
  bool declare(const EventType& /*event*/) override { return wants_fields; }

  void take(const Record& record) override {
    std::string line = fmt::format("{}|{}/{}|{}|{}|", record.comm, record.pid, record.tid,
                                   record.cpu, record.time_ns);
    if (record.kind != Record::Kind::sample) {
      constexpr std::array kKinds = {"", "comm", "fork", "exit", "lost", "in", "out"};
      line += kKinds.at(static_cast<std::size_t>(record.kind));
      if (record.parent_pid >= 0)
        line += fmt::format(" {}/{}", record.parent_pid, record.parent_tid);
      records.push_back(line + (record.exec ? " exec" : "") + (record.preempted ? " preempt" : ""));
      return;
    }
    ++counts[record.event->name];
    records.push_back(line + record.event->name + (record.event->tracepoint ? "" : " (pmu)"));
    Lines values;
    for (const Field& field : record.event->fields) {
      if (field.name.starts_with("common_")) continue;
      values.push_back(field.name + "=" + show(record.value(field)));
    }
    fields.push_back(join(values, " "));
    std::sort(values.begin(), values.end());
    samples.push_back(fmt::format("{} {} {} {} {}", record.time_ns / 1000, record.cpu, record.tid,
                                  record.event->name, join(values, " ")));
  }

  bool wants_fields = true;
  Lines records;
  Lines fields;
  Lines samples;  // All that every kind of file says.
  std::map<std::string, int> counts;
  TraceFacts facts;
};

std::unique_ptr<Transcript> from_bytes(std::string_view bytes, std::size_t piece = 4093) {
  auto transcript = std::make_unique<Transcript>();
  PieceSource source(bytes, piece);
  transcript->facts = read_trace(source, *transcript);
  return transcript;
}

std::unique_ptr<Transcript> from_file(const std::string& path) {
  auto transcript = std::make_unique<Transcript>();
  transcript->facts = read_trace(path, *transcript);
  return transcript;
}

template <typename Action>
void expect_error(const Action& action, std::string_view expected) {
  try {
    action();
    ADD_FAILURE() << "no error: " << expected;
  } catch (const Error& error) {
    EXPECT_NE(std::string_view(error.what()).find(expected), std::string::npos) << error.what();
  }
}

std::string compressed(std::string_view bytes, const std::string& format) {
  std::string packed(bytes.size() + 4096, '\0');
  std::size_t size = 0;
  archive* const writer = archive_write_new();
  archive_entry* const entry = archive_entry_new();
  EXPECT_EQ(archive_write_add_filter_by_name(writer, format.c_str()), ARCHIVE_OK);
  archive_write_set_format_raw(writer);
  archive_write_open_memory(writer, packed.data(), packed.size(), &size);
  archive_entry_set_filetype(entry, AE_IFREG);
  archive_write_header(writer, entry);
  archive_write_data(writer, bytes.data(), bytes.size());
  archive_write_free(writer);
  archive_entry_free(entry);
  return packed.substr(0, size);
}

std::string replaced(std::string_view text, char from, std::string_view to) {
  std::string result;
  for (const char c : text) result += c == from ? to : std::string_view(&c, 1);
  return result;
}

constexpr std::string_view kSwitch =
    "   a 7 [001] 2.000003: sched:sched_switch: prev_comm=a prev_pid=7 prev_prio=120 "
    "prev_state=R+ ==> next_comm=b next_pid=8 next_prio=120\n";
constexpr std::string_view kWaking =
    "   b 8 [001] 2.000004: sched:sched_waking: comm=a pid=7 prio=120 target_cpu=001\n";

TEST(Text, FindsTheSamplesThatPerfCounted) {
  const std::map<std::string, int> expected = {
      {"sched:sched_switch", 1264},     {"sched:sched_waking", 734},
      {"sched:sched_wakeup_new", 40},   {"sched:sched_process_fork", 40},
      {"sched:sched_migrate_task", 30}, {"sched:sched_stat_runtime", 1751}};
  EXPECT_EQ(from_file(fixture("sched/script.txt.xz"))->counts, expected);
  const auto collected = from_file(fixture("sched/collect.tar.xz"));
  EXPECT_EQ(collected->counts, expected);
  EXPECT_FALSE(collected->facts.truncated);
  EXPECT_EQ(collected->facts.machine.kernel, "6.12.122+deb12-cloud-arm64");
  EXPECT_EQ(collected->facts.kernel_threads.at(0), 2);
  const auto gpu = from_file(fixture("gpu/script.txt.xz"));
  EXPECT_EQ(gpu->counts["gpu_scheduler:drm_sched_job"], 85);
  EXPECT_EQ(gpu->counts["gpu_scheduler:drm_sched_process_job"], 85);
}

TEST(Text, AgreesWithPerfDataOnEverySampleAndField) {
  for (const auto& [text, binary] : {std::pair("sched/script.txt.xz", "sched/perf.data"),
                                     std::pair("sched/collect.tar.xz", "sched/perf.data"),
                                     std::pair("gpu/script.txt.xz", "gpu/perf.data")}) {
    const Lines ours = from_file(fixture(text))->samples;
    const Lines expected = from_file(fixture(binary))->samples;
    ASSERT_EQ(ours.size(), expected.size()) << text;
    for (std::size_t i = 0; i < ours.size(); ++i) ASSERT_EQ(ours[i], expected[i]) << text;
  }
}

TEST(Text, ReadsEachFormOfLine) {
  const std::pair<std::string, std::string> cases[] = {
      {"  a b  7 [001]  2.000003:  x:tick: ", "a b|-1/7|1|2000003000|x:tick"},
      {"  6/7  [001]  2.000000003: x:tick:", "|6/7|1|2000000003|x:tick"},
      {"a:[2] 9 6/7 [001] 2.000003: x:tick:", "a:[2] 9|6/7|1|2000003000|x:tick"},
      {"1 1.000000: a: 7 [001] 2.000003: x:tick:", "1 1.000000: a:|-1/7|1|2000003000|x:tick"},
      {"#a 7 [001] 2.000003: x:tick:", "#a|-1/7|1|2000003000|x:tick"},
      {":-1 -1/-1 [-01] 2.000003: x:tick:", "|-1/-1|-1|2000003000|x:tick"},
      {"a 7 2.000003: 2500 cycles:ppp: 4010 main (/a)", "a|-1/7|-1|2000003000|cycles:ppp (pmu)"},
      {"a 7 2.000003: 1 cpu/event=1/u: \n\t4010 f (/a)\nffffffff81000000 g\n",
       "a|-1/7|-1|2000003000|cpu/event=1/u (pmu)"},
      {"a 7 [001] K     2.000003: x:tick:", "a|-1/7|1|2000003000|x:tick"},
      {"a 7 U 2025-01-31 23:59:59.000001 2.000003: x:tick:", "a|-1/7|-1|2000003000|x:tick"},
      {"a b 2.000003: x:tick:", "a b|-1/-1|-1|2000003000|x:tick"},
      {"       a  7777   1 2.000003: x:tick:", "a|-1/7777|1|2000003000|x:tick"},
      {"  a 12345     7 2.000003: x:tick:", "a 12345|-1/7|-1|2000003000|x:tick"},
      {"VM:   12 VCPU:001 a 7 2.000003: x:tick:", "a|-1/7|-1|2000003000|x:tick"},
      {"a 7 18446744069.414584: 5 offcpu-time:", "a|-1/7|-1|0|offcpu-time (pmu)"},
      {"cycles:", "|-1/-1|-1|0|cycles (pmu)"},
      {"dd     7     250000 mine:  1139 main (/a)", "dd|-1/7|-1|0|mine (pmu)"},
      {"Worker 2  7777 x:tick: a=1 cache: 2", "Worker 2|-1/7777|-1|0|x:tick"},
      {"a:b: 6/7 [001] K 2025-01-31 23:59:59.000001 x:tick:", "a:b:|6/7|1|0|x:tick"},
      {"a 7 PERF_RECORD_COMM exec: a:6/7", "a|6/7|-1|0|comm exec"},
      {"a 7 1.0: 9 cs: \n\t            1139 a:b: (/a)\n  my file.c:3\n  a.so[11f] (inlined)\n"
       "|3      7 x:y: goto z;\n ABI:2    AX:0x1  ilen: 2 insn: 74 03\n               0 4K\n"
       " 0x1/0x2/P/-/-/0\n\tmain+4:\n      BPF output: 0000: 00\n                  0008: 00\n"
       "a 7 1.0: \tmetric:    0.5 insn per cycle",
       "a|-1/7|-1|1000000000|cs (pmu)"},
      {"0/0 [000] 0.000000: PERF_RECORD_COMM: a:1/2:6/7", "a:1/2|6/7|0|0|comm"},
      {"a 7 1.000000: PERF_RECORD_COMM exec: a:6/7", "a|6/7|-1|1000000000|comm exec"},
      {"0/0 [000] 0.000000: PERF_RECORD_FORK(6:7):(4:5)", "|6/7|0|0|fork 4/5"},
      {"6/7 [000] 0.000001: PERF_RECORD_EXIT(6:7):(4:5)", "|6/7|0|1000|exit 4/5"},
      {"a 7 0.000001: PERF_RECORD_SWITCH IN   ", "|-1/7|-1|1000|in"},
      {"a 7 [001] 0.000001: PERF_RECORD_SWITCH_CPU_WIDE OUT preempt  next pid/tid: 0/0",
       "|-1/7|1|1000|out preempt"},
      {"No kallsyms or vmlinux with build-id 12 was found\nPERF_RECORD_FINISHED_ROUND\n"
       "a 7 0.000001: PERF_RECORD_MMAP2 7/7: [0x1(0x2) @ 0]: r-xp /a\n"
       "a 7 [001] 0.000001: PERF_RECORD_LOST lost 3",
       "|-1/7|1|1000|lost"},
  };
  for (const auto& [text, expected] : cases) {
    EXPECT_EQ(from_bytes(text + "\n")->records, Lines{expected}) << text;
  }
}

TEST(Text, GivesFieldsTheNamesOfTheFormatFiles) {
  const std::pair<std::string, std::string> cases[] = {
      {"sched:sched_switch: prev_comm=a prev_pid=1 prev_pid=7 prev_prio=-1 prev_state=D|K ==> "
       "next_comm= ==> 5 next_pid=8 next_prio=9",
       "prev_comm='a prev_pid=1' prev_pid=7 prev_prio=-1 prev_state='D|K' next_comm=' ==> 5' "
       "next_pid=8 next_prio=9"},
      {"sched:sched_switch: a:1 [1] S ==> b:7 [120] R ==> k/0:1:8 [9]",
       "prev_comm='a:1 [1] S ==> b' prev_pid=7 prev_prio=120 prev_state='R' next_comm='k/0:1' "
       "next_pid=8 next_prio=9"},
      {"sched:sched_wakeup: 12:2 [120] success=1 CPU:010",
       "comm='12' pid=2 prio=120 success=1 target_cpu=10"},
      {"sched:sched_wakeup_new: b:2 [120] CPU:003", "comm='b' pid=2 prio=120 target_cpu=3"},
      {"sched:sched_process_exec: filename=/a pid=1 b pid=2 old_pid=3",
       "filename='/a pid=1 b' pid=2 old_pid=3"},
      {"sched:sched_process_exit: comm=a pid=2 prio=3 group_dead=true",
       "comm='a' pid=2 prio=3 group_dead=1"},
      {"x:tick: comm=12 what=a b, cpu=010 t=5 [ns] at=0xff n=-2 [action=RCU]",
       "comm='12' what='a b' cpu=10 t=5 at=0xff n=-2 action='RCU'"},
      {"x:tick: n=1 what=a b     7f5fa3a0f4f7 main (/a)", "n=1 what='a b'"},
      {"x:tick: [action=RCU] ffffffff823e9b3e", "action='RCU'"},
      {"syscalls:sys_enter_read: fd: 0x00000003, buf: 0x7ffc00000010, count: 0x00000340",
       "fd=3 buf=0x7ffc00000010 count=832"},
      {"syscalls:sys_exit_read: 0xfffffffffffffffe", "ret=-2"},
      {"raw_syscalls:sys_enter: NR 1 (1, ff, 0, 0, 0, 0)", "id=1 args=48 bytes"},
      {"raw_syscalls:sys_exit: NR 21 = -2", "id=21 ret=-2"},
      {"gpu_scheduler:drm_sched_job_queue: dev=0000:03:00.0, fence=4:5, ring=gfx, job count:1, "
       "hw job count:2, client_id:3",
       "dev='0000:03:00.0' fence_context=4 fence_seqno=5 name='gfx' job_count=1 hw_job_count=2 "
       "client_id=3"},
      {"gpu_scheduler:drm_sched_job_done: fence=4:5 signaled", "fence_context=4 fence_seqno=5"},
      {"gpu_scheduler:drm_sched_job_add_dep: fence=4:5 depends on fence=6:7",
       "fence_context=4 fence_seqno=5 ctx=6 seqno=7"},
      {"gpu_scheduler:drm_sched_job_unschedulable: fence=4:5 depends on unsignalled fence=6:7",
       "fence_context=4 fence_seqno=5 ctx=6 seqno=7"},
  };
  for (const auto& [text, expected] : cases) {
    EXPECT_EQ(from_bytes("a 7 [001] 2.000003: " + text + "\n")->fields, Lines{expected});
  }
  EXPECT_EQ(from_bytes("7 1.0: x:tick: a=1 b=2\n7 1.1: x:tick: c=3 b=4\n")->fields.at(1),
            "a=? b=4");
}

TEST(Text, ParsesNoFieldsThatNobodyWants) {
  Transcript transcript;
  transcript.wants_fields = false;
  PieceSource source(kWaking, 100);
  read_trace(source, transcript);
  EXPECT_EQ(transcript.fields, Lines{"comm=? pid=? prio=? target_cpu=?"});
}

TEST(Text, IsTheSameAfterWindowsAnEditorOrACompressor) {
  const std::string text = fmt::format("{}{}{}", kSwitch, kSwitch, kWaking);
  const std::string crlf = replaced(text, '\n', "\r\n");
  std::string little = "\xff\xfe";
  std::string big = "\xfe\xff";
  for (const char c : crlf) {
    little += {c, '\0'};
    big += {'\0', c};
  }
  const Lines expected = from_bytes(text)->samples;
  ASSERT_EQ(expected.size(), 3U);
  for (const std::string& variant :
       {crlf, little, big, "\xef\xbb\xbf" + text, replaced(text, '\n', "\r"),
        replaced(text, '\n', "  \n\n \n# note\n"), replaced(text, ' ', "\t"),
        std::string(trim(text)), fmt::format("{}# {}", text, kWaking), compressed(text, "gzip"),
        compressed(text, "bzip2"), compressed(little, "xz"),
        compressed(compressed(text, "zstd"), "gzip")}) {
    const auto transcript = from_bytes(variant, 3);
    EXPECT_EQ(transcript->samples, expected) << variant;
    EXPECT_TRUE(transcript->facts.diagnostics.empty()) << variant;
  }
}

TEST(Text, TurnsUtf16NamesIntoUtf8) {
  const std::u16string text = u"\ufeff\u00e9\u20ac\U0001f600 7 1.0: x:tick:\n";
  EXPECT_EQ(from_bytes({reinterpret_cast<const char*>(text.data()), text.size() * 2})->records,
            Lines{"\u00e9\u20ac\U0001f600|-1/7|-1|1000000000|x:tick"});
}

TEST(Text, ReportsTheMachineAndTheLoss) {
  const auto transcript = from_bytes(fmt::format(
      "# os release : 6.1.0\n# nrcpus online : 4\n# cpudesc : Z80\n# cmdline : sh -c a\nb\n#\n{}"
      "a 7 [001] 3.0: PERF_RECORD_LOST lost 12\n",
      kSwitch));
  const TraceFacts& facts = transcript->facts;
  EXPECT_EQ(fmt::format("{} {} {}", facts.machine.kernel, facts.machine.cpus, facts.machine.cpu),
            "6.1.0 4 Z80");
  EXPECT_EQ(facts.lost, 12U);
  EXPECT_FALSE(facts.events.at(0).lost);
  EXPECT_TRUE(facts.diagnostics.at(0).is_warning());
  const std::string warned =
      fmt::format("{}Warning:\nProcessed 9 events and lost 1 chunks!\n", kSwitch);
  EXPECT_TRUE(from_bytes(warned)->facts.diagnostics.at(0).is_warning());
}

TEST(Text, SaysWhatItCannotShowAndWhenTimeGoesBack) {
  const TraceFacts plain = from_bytes(kSwitch)->facts;
  EXPECT_TRUE(plain.hides_loss && plain.hides_pids);
  EXPECT_FALSE(plain.events.at(0).lost);
  const TraceFacts full =
      from_bytes("a 6/7 [001] 2.0: x:tick:\na 6/7 [001] 3.0: PERF_RECORD_LOST lost 1\n")->facts;
  EXPECT_FALSE(full.hides_loss || full.hides_pids);
  const Diagnostic joined =
      from_bytes(fmt::format("{0}{1}{0}{1}", kSwitch, kWaking))->facts.diagnostics.at(0);
  EXPECT_TRUE(joined.is_warning());
  EXPECT_TRUE(joined.message().starts_with("samples out of time order: 1, the first on line 3."));
}

TEST(Text, KeepsRelativeTimesAndDisownsGapsBetweenSamples) {
  const auto with_times = [](const Lines& times) {
    std::string text;
    for (const std::string& time : times) text += "7 " + time + ": x:tick:\n";
    return from_bytes(text);
  };
  const auto relative = with_times({"0.0", "0.5"});
  EXPECT_EQ(relative->records, (Lines{"|-1/7|-1|1|x:tick", "|-1/7|-1|500000001|x:tick"}));
  EXPECT_FALSE(relative->facts.hides_times);
  for (const Lines& gaps :
       {Lines{"0.0", "1.0", "1.0", "0.5"}, Lines{"0.3", "0.2", "0.4", "0.1", "0.3", "0.2"}}) {
    const TraceFacts facts = with_times(gaps)->facts;
    EXPECT_TRUE(facts.hides_times);
    EXPECT_EQ(facts.diagnostics.at(0).code, "text_times_unusable");
  }
  EXPECT_FALSE(with_times({"3.0", "4.0", "1.0", "2.0"})->facts.hides_times);
  EXPECT_TRUE(from_bytes("7 x:tick:\n")->facts.hides_times);
}

TEST(Text, LeavesOutALastLineThatWasCutAnywhere) {
  for (const std::string_view first : {kSwitch, kWaking}) {
    for (std::size_t size = 4; size < kWaking.size() - 1; ++size) {
      const auto transcript = from_bytes(fmt::format("{}{}", first, kWaking.substr(0, size)));
      EXPECT_EQ(transcript->records.size(), 1U) << size;
      EXPECT_TRUE(transcript->facts.truncated && transcript->facts.diagnostics.at(0).is_warning())
          << size;
    }
  }
}

TEST(Text, GivesTheStartOfACompressedFileThatWasCut) {
  std::string text;
  for (int i = 0; i < 8000; ++i) text += fmt::format("a 7 [001] 1.{:06}: x:tick: n={}\n", i, i * i);
  const Lines all = from_bytes(text)->samples;
  const std::string tarball = tar_member("perf.data.txt", text);
  for (const std::string& whole :
       {compressed(text, "gzip"), compressed(text, "xz"), compressed(text, "zstd"), tarball,
        compressed(tarball, "gzip")}) {
    const auto cut = from_bytes(std::string_view(whole).substr(0, whole.size() * 3 / 4));
    EXPECT_TRUE(cut->facts.truncated && cut->facts.diagnostics.at(0).is_warning());
    ASSERT_GT(cut->samples.size(), 1000U);
    ASSERT_LT(cut->samples.size(), all.size());
    EXPECT_TRUE(std::equal(cut->samples.begin(), cut->samples.end(), all.begin()));
  }
}

TEST(PerfTraceViewer, TakesItsMembersInEitherOrder) {
  const std::string metadata =
      tar_member("run/._perf-mdata.txt", "5 (x) S 1 0 0 0 -1 2097152\n") +
      tar_member("run/perf-mdata.txt",
                 "## before\n2 (k) d) S 0 0 0 0 -1 2129984 0\n7 (old) S 1 0 0 0 -1 0 0\n"
                 "## after\n9 (k) I 2 0 0 0 -1 2097152 0\n");
  const std::string text =
      tar_member("run/._perf.data.txt", "junk") +
      tar_member("run/perf.data.txt.gz",
                 compressed("7/7 [000] 1.0: PERF_RECORD_COMM: new:7/7\n", "gzip"));
  const auto usual = from_bytes(metadata + text);
  EXPECT_EQ(usual->records, (Lines{"|2/2|-1|0|fork 0/0", "k) d|2/2|-1|0|comm", "|7/7|-1|0|fork 1/1",
                                   "old|7/7|-1|0|comm", "new|7/7|0|1000000000|comm"}));
  EXPECT_EQ(usual->facts.kernel_threads, (std::vector{2, 9}));
  const auto reversed = from_bytes(text + metadata);
  EXPECT_EQ(reversed->records,
            (Lines{"new|7/7|0|1000000000|comm", "|2/2|-1|0|fork 0/0", "k) d|2/2|-1|0|comm"}));
  EXPECT_EQ(reversed->facts.kernel_threads, (std::vector{2, 9}));
}

TEST(Recordings, NameTheFileThePlaceAndTheCauseOfAnError) {
  const std::string good(kWaking);
  std::string events;
  for (std::size_t i = 0; i <= 8192; ++i) events += fmt::format("1.0: e{}:\n", i);
  std::string fields = "7 1.0: x:tick:";
  for (int i = 0; i < 65; ++i) fields += fmt::format(" f{}=1", i);
  std::string nested = good;
  for (const char* format : {"gzip", "gzip", "zstd", "gzip"}) nested = compressed(nested, format);
  std::string damaged = compressed(events, "xz");
  damaged[100] ^= 0x55;
  const std::pair<std::string, std::string> cases[] = {
      {"", "it is empty"},
      {"\n# note\n", "it holds no records"},
      {"hello\n", "line 1: this is not perf.data"},
      {"name: a\n", "line 1: this is not perf.data"},
      {"12:30: see http://a/b: now\n", "line 1: this is not perf.data"},
      {"a 7 [001] 1.0: fd: 0x3, buf: 0x0\n", "line 1: this is not perf.data"},
      {std::string(600, '\0'), "line 1: this is not perf.data"},
      {good + "\n142 [000] oops\n", "line 3: not a line of perf script text: '142 [000] oops'"},
      {good + "a 7 [001] d..3 1.0: x:tick:\n", "line 2: not a line"},
      {good + "a 7 99999999999.0: x:tick:\n", "line 2: not a line"},
      {good + "a 7 1.0: sched:sched_waking: comm=a\n", "line 2: 'sched:sched_waking' lacks"},
      {"7 1.0: x:tick:\nx:tick:\n", "line 2: 'x:tick' lacks the time"},
      {"a 7 [65536] 1.0: x:tick:\n", "line 1: CPU 65536"},
      {"a 7 1.0: PERF_RECORD_FORK(1:\n", "line 1: a malformed"},
      {good + std::string(LineReader::kMaxLineBytes + 1, 'x'), "line 2: longer than"},
      {events, "line 8193: more than 8192 different events"},
      {fields + "\n", "line 1: an event has more than 64 fields"},
      {nested, "it has more than 3 layers"},
      {damaged, "the xz data is damaged before offset"},
      {compressed(good, "gzip").substr(0, 30), "it was cut short before"},
      {tar_member("a.txt", good), "the tarball holds no perf.data.txt"},
      {tar_member("perf.data.txt", good + "?\n"), "perf.data.txt: line 2"},
  };
  const TempFolder folder;
  for (const auto& [content, expected] : cases) {
    folder.write("in", content);
    expect_error([&] { from_file(folder / "in"); }, "/in': " + expected);
  }
  expect_error([&] { from_file(folder.path()); }, "it is a folder");
  expect_error([&] { from_file(folder / "none"); }, "/none': No such file");
}

TEST(Recordings, ReportProgressThroughALongFile) {
  const TempFolder folder;
  const std::string text = replaced(std::string(3000, '.'), '.', std::string(999, '#') + "\n");
  folder.write("in", text + std::string(kWaking));
  std::vector<std::uint64_t> seen;
  Transcript transcript;
  read_trace(folder / "in", transcript, [&](std::uint64_t done, std::uint64_t total) {
    EXPECT_EQ(total, text.size() + kWaking.size());
    seen.push_back(done >> 20);
  });
  EXPECT_EQ(seen, (std::vector<std::uint64_t>{1, 2}));
}

}  // namespace
}  // namespace forge_stat::trace
