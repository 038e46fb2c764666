// libperf shares no code with us, so where both give the known answer neither gives it by accident.

#include "oracle/libperf.hpp"

#include <linux/hw_breakpoint.h>

#include <algorithm>
#include <forge_stat/forge_stat.hpp>
#include <random>

#include "base/cpu_set.hpp"
#include "command/driver.hpp"
#include "oracle/named_attr.hpp"
#include "result/count.hpp"
#include "workload/actions.hpp"

namespace forge_stat {
namespace {

using Values = std::vector<std::uint64_t>;

// An event, and work that causes it an exact number of times.
struct Cause {
  NamedAttr event;
  std::string step;
  void (*action)(std::uint64_t times);
  std::uint64_t times;
};

NamedAttr store_breakpoint() {
  NamedAttr event{kStores,
                  {.type = PERF_TYPE_BREAKPOINT,
                   .size = sizeof(perf_event_attr),
                   .exclude_kernel = 1,
                   .exclude_hv = 1,
                   .bp_type = HW_BREAKPOINT_W}};
  event.attr.bp_addr = ::workload::kStoreAddress;
  event.attr.bp_len = HW_BREAKPOINT_LEN_8;
  return event;
}

struct Experiment {
  std::vector<Cause> causes;
  bool grouped = false;

  [[nodiscard]] NamedAttrs events() const {
    NamedAttrs all;
    for (const Cause& cause : causes) all.push_back(cause.event);
    return all;
  }

  [[nodiscard]] std::string text() const { return text_of(events(), grouped); }

  [[nodiscard]] std::string steps() const {
    std::string all;
    for (const Cause& cause : causes) all += fmt::format(" {} {} ", cause.step, cause.times);
    return all;
  }

  [[nodiscard]] Values truth() const {
    Values all;
    for (const Cause& cause : causes) all.push_back(cause.times);
    return all;
  }

  [[nodiscard]] LibperfEvents open_libperf(pid_t thread) const {
    return {attrs_of(events()), grouped, thread};
  }
};

// Each cause alone, all of them separately, and a group with each as its leader.
std::vector<Experiment> experiments(bool with_faults) {
  std::vector<Cause> causes{{store_breakpoint(), "store", ::workload::store, 211}};
  if (with_faults) {
    causes.push_back({software_event("page-faults", PERF_COUNT_SW_PAGE_FAULTS), "faults",
                      ::workload::fault_pages, 307});
  }
  if (geteuid() == 0) {
    getppid_calls_everywhere();  // Spares each close the kernel's slow release of the tracepoint.
    causes.push_back({tracepoint_event("syscalls", "sys_enter_getppid"), "getppid",
                      ::workload::call_getppid, 1009});
  }
  std::vector<Experiment> all{{causes, false}};
  for (std::size_t turn = 0; turn < causes.size(); ++turn) {
    all.push_back({{causes.front()}, false});
    all.push_back({causes, true});
    std::rotate(causes.begin(), causes.begin() + 1, causes.end());
  }
  return all;
}

Values values_of(LibperfEvents& events) {
  Values all;
  for (const perf_counts_values& count : events.read()) all.push_back(count.val);
  return all;
}

Values values_of(const Finished& command) {
  Values all;
  for (const CsvRow& row : rows_of(command)) all.push_back(std::stoull(row.value));
  return all;
}

// In each of these tests, both count the very same run of the work.
using SameCounts = CommandTest;

TEST_F(SameCounts, OnTheCallingThread) {
  for (const Experiment& experiment : experiments(true)) {
    SCOPED_TRACE(experiment.text());
    Values ours;
    Values theirs;
    // The first round takes the faults of this code and its stack.
    for (int round = 0; round < 2; ++round) {
      LibperfEvents libperf = experiment.open_libperf(0);
      Counters counters(experiment.text());
      counters.measure([] {});
      libperf.start();
      const Results& results = counters.measure([&] {
        for (const Cause& cause : experiment.causes) cause.action(cause.times);
      });
      libperf.stop();
      ours.clear();
      for (const forge_stat::Count& count : results) ours.push_back(count.value.value());
      theirs = values_of(libperf);
    }
    EXPECT_EQ(ours, theirs);
    EXPECT_EQ(ours, experiment.truth());
  }
}

// Faults are left out because those of the exec have no known number.
TEST_F(SameCounts, OnACommand) {
  for (const Experiment& experiment : experiments(false)) {
    SCOPED_TRACE(experiment.text());
    RunningProgram stat(
        stat_program("-x, -e " + experiment.text(), "tid await" + experiment.steps()));
    LibperfEvents libperf = experiment.open_libperf(std::stoi(stat.read_line()));
    libperf.start();
    stat.close_input();
    const Values ours = values_of(stat.wait());
    EXPECT_EQ(ours, values_of(libperf));
    EXPECT_EQ(ours, experiment.truth());
  }
}

TEST_F(SameCounts, OnARunningProcess) {
  for (const Experiment& experiment : experiments(true)) {
    SCOPED_TRACE(experiment.text());
    RunningProgram child(
        {.argv = workload("repeat 3 [ await" + experiment.steps() + "say done ]")});
    const auto run_round = [&] {
      child.write_input("\n");
      child.read_line();
    };
    run_round();  // This one takes the faults of the child's code and stack.

    RunningProgram stat(stat_program(fmt::format("-x, -e {} -p {}", experiment.text(), child.pid()),
                                     "say counting await"));
    stat.read_line();
    LibperfEvents libperf = experiment.open_libperf(child.pid());
    libperf.start();
    run_round();
    stat.close_input();
    const Values ours = values_of(stat.wait());
    EXPECT_EQ(ours, values_of(libperf));
    EXPECT_EQ(ours, experiment.truth());
  }
}

std::uint64_t libperf_scale(std::uint64_t raw, std::uint64_t enabled, std::uint64_t running) {
  perf_counts_values count{};
  count.val = raw;
  count.ena = enabled;
  count.run = running;
  perf_counts_values__scale(&count, true, nullptr);
  return count.val;
}

// From 1 to 2^bits, with small numbers as likely as large ones.
std::uint64_t draw(std::mt19937_64& random, unsigned bits) {
  return 1 + (random() >> (63 - random() % bits));
}

// Up to 2^53 a double holds raw × enabled exactly, so that only the last step differs.
TEST(SameScaling, ExceptThatWeRoundWhereLibperfTruncates) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 100'000; ++trial) {
    const std::uint64_t raw = draw(random, 22) - 1;
    const std::uint64_t enabled = draw(random, 30);
    const std::uint64_t running = 1 + random() % enabled;
    const bool half_or_more = 2 * (raw * enabled % running) >= running;
    ASSERT_EQ(scale_count(raw, enabled, running),
              libperf_scale(raw, enabled, running) + (half_or_more ? 1 : 0))
        << raw << " * " << enabled << " / " << running;
  }
}

// libperf converts three numbers, multiplies and divides: five errors of up to 2^-53 each.
TEST(SameScaling, ToThePrecisionOfADoubleForLargeCounts) {
  std::mt19937_64 random(2);
  for (int trial = 0; trial < 100'000; ++trial) {
    const std::uint64_t raw = draw(random, 56);
    const std::uint64_t running = draw(random, 56);
    const std::uint64_t enabled = running + random() % (63 * running);
    const std::uint64_t ours = scale_count(raw, enabled, running);
    const std::uint64_t theirs = libperf_scale(raw, enabled, running);
    ASSERT_LE(std::max(ours, theirs) - std::min(ours, theirs), 1 + (ours >> 50))
        << raw << " * " << enabled << " / " << running;
  }
}

TEST(SameScaling, ExceptThatWeKeepTheBitsThatADoubleDrops) {
  constexpr std::uint64_t kOdd = (std::uint64_t{1} << 53) + 1;
  EXPECT_EQ(scale_count(kOdd, 2, 1), 2 * kOdd);
  EXPECT_EQ(libperf_scale(kOdd, 2, 1), 2 * kOdd - 2);
  EXPECT_EQ(scale_count(kOdd, 7, 7), kOdd);
  EXPECT_EQ(libperf_scale(kOdd, 7, 7), kOdd);
}

using Cpus = std::optional<std::vector<int>>;  // Nothing if the text is refused.

Cpus our_cpus(const std::string& text) {
  const auto set = CpuSet::parse(text);
  return set ? Cpus({set->begin(), set->end()}) : std::nullopt;
}

Cpus libperf_cpus(const std::string& text) {
  const LibperfCpus map(perf_cpu_map__new(text.c_str()));
  if (!map) return std::nullopt;
  std::vector<int> cpus;
  for (int index = 0; index < perf_cpu_map__nr(map.get()); ++index) {
    cpus.push_back(perf_cpu_map__cpu(map.get(), index).cpu);
  }
  return cpus;
}

TEST(SameCpuLists, ForRangesInAnyOrder) {
  std::mt19937_64 random(3);
  for (int trial = 0; trial < 2000; ++trial) {
    std::vector<int> truth;
    Words ranges(1 + random() % 12);
    int next = 0;
    for (std::string& range : ranges) {
      const int first = next + static_cast<int>(draw(random, 7)) - 1;
      const int last = first + static_cast<int>(draw(random, 4)) - 1;
      for (next = first; next <= last; ++next) truth.push_back(next);
      const bool alone = first == last && random() % 4 != 0;
      range = alone ? std::to_string(first) : fmt::format("{}-{}", first, last);
    }
    std::shuffle(ranges.begin(), ranges.end(), random);
    const std::string text = join(ranges, ",");
    ASSERT_EQ(our_cpus(text), libperf_cpus(text)) << text;
    ASSERT_EQ(our_cpus(text), truth) << text;
  }
}

TEST(SameCpuLists, InWhatIsRefused) {
  for (const char* text :
       {"x", "-1", ",1", "3-1", "1-", "1-2-3", "1x", "1 2", "1.5", "4294967296"}) {
    EXPECT_EQ(our_cpus(text), std::nullopt) << text;
    EXPECT_EQ(libperf_cpus(text), std::nullopt) << text;
  }
}

TEST(SameCpuLists, ExceptForOverlapsOctalAndTrailingText) {
  using List = std::vector<int>;
  const struct {
    const char* text;
    Cpus ours;
    Cpus libperf;
  } differences[] = {
      {"0-2,1", List{0, 1, 2}, std::nullopt},
      {"010", List{10}, List{8}},
      {"1,x", std::nullopt, List{1}},
      {"1,,2", std::nullopt, List{1}},
      {"", List{}, List{-1}},  // To libperf, any CPU.
  };
  for (const auto& difference : differences) {
    EXPECT_EQ(our_cpus(difference.text), difference.ours) << difference.text;
    EXPECT_EQ(libperf_cpus(difference.text), difference.libperf) << difference.text;
  }
}

}  // namespace
}  // namespace forge_stat
