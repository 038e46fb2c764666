// What no machine here can show: the library on a PMU, and x86's protocol for user-space reads.

#include <functional>

#include "api/factory.hpp"
#include "count/rig.hpp"
#include "forge_stat/forge_stat.hpp"
#include "kernel/user_read.hpp"
#include "tables/writing.hpp"

namespace forge_stat {
namespace {

Counters open(Rig& rig, std::string_view events) {
  return impl::Factory::open(rig.machine, events);
}

void work(Rig& rig, std::uint64_t instructions) {
  rig.kernel.run(FakeKernel::kSelf, 0, 24 * kMs,
                 {fake::cycles(2 * instructions), fake::instructions(instructions, 7)});
}

TEST(Library, CountsOnlyInsideItsRegions) {
  Rig rig;
  Counters counters = open(rig, "<user_time,cycles:u,instructions:u>");
  work(rig, 1);
  EXPECT_EQ(counters.measure([&] { work(rig, 1000); })["instructions:u"].value, 1000U);
  work(rig, 1);
  EXPECT_EQ(counters.measure([&] { work(rig, 50); })["cycles:u"].value, 100U);
  EXPECT_EQ(counters.read()["instructions:u"].value, 1050U);
  EXPECT_EQ(rig.kernel.leaders().size(), 1U);
}

TEST(Library, TakesTheNamesOfAVendorsTable) {
  Rig rig;
  rig.machine.roots = with_x86_table(rig.folder, rig.machine.roots,
                                     R"([{"EventName": "MADE_UP.ANY", "EventCode": "0xd1"}])");
  Counters counters = open(rig, "<user_time,made_up.any:u>");
  const auto loads = [&] {
    rig.kernel.run(FakeKernel::kSelf, 0, kMs, {{PERF_TYPE_RAW, 0xd1, 1000, 7}});
  };
  EXPECT_EQ(counters.measure(loads)["made_up.any:u"].value, 1000U);
}

TEST(Library, ComputesMetricsFromEachRegionsOwnCounts) {
  Rig rig;
  Counters counters =
      impl::Factory::open(rig.machine, "instructions:u", Target::calling_thread(),
                          {.metrics = "cpi=cycles:u/instructions:u,none=instructions:u/0"});
  EXPECT_EQ(counters.read().metric("cpi").value, std::nullopt);
  const Results first = counters.measure([&] { work(rig, 1000); });
  const Results second = counters.measure([&] {
    rig.kernel.run(FakeKernel::kSelf, 0, kMs, {fake::cycles(6000), fake::instructions(1000)});
  });
  EXPECT_EQ(first.metric("cpi").value, 2);
  EXPECT_EQ(second.metric("cpi").value, 6);
  EXPECT_EQ(counters.read().metric("cpi").value, 4);
  EXPECT_EQ(first.metric("none").value, std::nullopt);
  EXPECT_THROW(static_cast<void>(first.metric("other")), Error);
  EXPECT_TRUE(mentions(first.to_string(), "2.000      cpi\n"));
}

TEST(Library, NamesTheBottleneckOfARegion) {
  Rig rig(fake::x86_machine(8));
  rig.folder.write("proc/cpuinfo",
                   "vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 85\nstepping\t: 1\n");
  Counters counters =
      impl::Factory::open(rig.machine, "", Target::calling_thread(), {.topdown_level = 1});
  // Of 4,000 slots, 1,600 retire, 200 are issued in vain, 200 recover and 800 get no operation.
  const Results& results = counters.measure([&] {
    rig.kernel.run(FakeKernel::kSelf, 0, kMs,
                   {{PERF_TYPE_RAW, 0x3c, 1000},
                    {PERF_TYPE_RAW, 0x2c2, 1600},
                    {PERF_TYPE_RAW, 0x10e, 1800},
                    {PERF_TYPE_RAW, 0x10d, 50},
                    {PERF_TYPE_RAW, 0x19c, 800}});
  });
  std::string tree;
  for (const MetricValue& node : results.metrics())
    tree += fmt::format("{}={:.0f}{} ", node.name, node.value.value(), node.bottleneck ? "!" : "");
  EXPECT_EQ(tree, "retiring=40 bad_speculation=10 frontend_bound=20 backend_bound=30! ");
}

TEST(Library, GivesAScaledValueWithItsShare) {
  Rig rig(fake::x86_machine(1));
  Counters counters = open(rig, "instructions:u,instructions:u");
  const Results& results = counters.measure([&] { work(rig, 24'000); });
  for (const forge_stat::Count& count : results) {
    EXPECT_NEAR(static_cast<double>(count.value.value()), 24'000, 10);
    EXPECT_NEAR(count.running_share(), 0.5, 0.001);
  }
  EXPECT_NE(results.to_string().find("% of the time"), std::string::npos);
}

TEST(Library, AnEventThatGotNoCounterHasNoValue) {
  Rig rig(fake::x86_machine(1));
  Counters counters = open(rig, "branches,instructions:D");
  const forge_stat::Count& starved = counters.measure([&] { work(rig, 5); })["branches"];
  EXPECT_EQ(starved.status, Status::not_counted);
  EXPECT_EQ(starved.value, std::nullopt);
  EXPECT_NE(starved.reason, "");
}

TEST(Library, FindsAnEventByItsTypedNameAfterAFallback) {
  fake::Machine hardware = fake::x86_machine();
  hardware.privileged = false;
  Rig rig(hardware);
  Counters counters = open(rig, "instructions");
  const forge_stat::Count& count = counters.measure([&] { work(rig, 100); })["instructions"];
  EXPECT_EQ(count.name, "instructions:u");
  EXPECT_EQ(count.value, 100U);
  EXPECT_EQ(counters.notes().size(), 1U);
}

// A CPU whose counter read can be interrupted by the kernel rewriting the page.
struct FakeCpu {
  static inline std::function<std::uint64_t(std::uint32_t)> on_counter;
  static inline std::uint64_t cycles = 0;
  static std::uint64_t counter(std::uint32_t index) { return on_counter(index); }
  static std::uint64_t clock() { return cycles; }
};

class UserRead : public testing::Test {
 protected:
  static constexpr std::uint32_t kFirstFixedCounter = 1U << 30;
  static constexpr std::uint64_t kPeriod = (std::uint64_t{1} << 47) - 1;

  // As x86 leaves it: the 48-bit counter starts at minus its period, and the offset makes up for
  // it.
  UserRead() {
    page.index = kFirstFixedCounter + 1;
    page.cap_user_rdpmc = 1;
    page.cap_user_time = 1;
    page.pmc_width = 48;
    page.offset = 5000 + kPeriod;
    page.time_enabled = 900;
    page.time_running = 600;
    page.time_mult = 1U << 30;  // Half a nanosecond a cycle.
    page.time_shift = 31;
    page.time_offset = -(std::uint64_t{1} << 60);
    FakeCpu::cycles = (std::uint64_t{1} << 61) + 80;
    FakeCpu::on_counter = [](std::uint32_t index) {
      EXPECT_EQ(index, kFirstFixedCounter);
      return (-kPeriod + 25) & ((std::uint64_t{1} << 48) - 1);
    };
  }

  bool read() { return kernel::read_page<true, FakeCpu>(page, reading); }

  perf_event_mmap_page page{};
  kernel::UserReading reading;
};

TEST_F(UserRead, AddsTheSignExtendedCounterAndTheTimeSinceTheUpdate) {
  ASSERT_TRUE(read());
  EXPECT_EQ(reading.value, 5025U);
  EXPECT_EQ(reading.enabled_ns, 940U);
  EXPECT_EQ(reading.running_ns, 640U);
}

TEST_F(UserRead, StartsAgainWhenTheKernelRewritesThePageMeanwhile) {
  FakeCpu::on_counter = [&](std::uint32_t index) -> std::uint64_t {
    if (index == 2) return 7;
    page.lock += 2;
    page.index = 3;
    page.offset = 9000;
    return 123'456;
  };
  ASSERT_TRUE(read());
  EXPECT_EQ(reading.value, 9007U);
}

TEST_F(UserRead, GivesUpWhenTheEventLosesItsCounterMeanwhile) {
  FakeCpu::on_counter = [&](std::uint32_t) -> std::uint64_t {
    page.lock += 2;
    page.index = 0;
    return 1;
  };
  EXPECT_FALSE(read());
}

TEST_F(UserRead, NeverTouchesTheCounterWithoutPermission) {
  FakeCpu::on_counter = [](std::uint32_t) -> std::uint64_t {
    ADD_FAILURE() << "the instruction would have faulted";
    return 0;
  };
  page.cap_user_rdpmc = 0;
  EXPECT_FALSE(read());
  page.cap_user_rdpmc = 1;
  page.cap_user_time = 0;
  EXPECT_FALSE(read());
  page.cap_user_time = 1;
  page.index = 0;
  EXPECT_FALSE(read());
}

TEST_F(UserRead, FollowsAShortClockAcrossItsWrap) {
  page.cap_user_time_short = 1;
  page.time_mask = 0xffff;
  page.time_cycles = 0xfff0;
  page.time_offset = -std::uint64_t{0xfff0 / 2};
  FakeCpu::cycles = 0x10;
  ASSERT_TRUE(read());
  EXPECT_EQ(reading.enabled_ns, 916U);
}

}  // namespace
}  // namespace forge_stat
