// The library on QEMU's cortex-a57, which counts instructions exactly. Each test runs with system
// calls and with user-space reads.

#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "forge_stat/forge_stat.h"
#include "forge_stat/forge_stat.hpp"
#include "guest/guest.hpp"

namespace forge_stat {
namespace {

class Library : public Guest, public testing::WithParamInterface<bool> {
 protected:
  void SetUp() override {
    Guest::SetUp();
    if (!HasFatalFailure()) set_sysctl("perf_user_access", GetParam() ? 1 : 0);
  }
};
INSTANTIATE_TEST_SUITE_P(UserAccess, Library, testing::Bool());

template <int kInstructions>
[[gnu::always_inline]] inline void execute() {
  asm volatile(".rept %c0; nop; .endr" : : "i"(kInstructions));
}

void spin() {
  for (int i = 0; i < 20'000; ++i) execute<1000>();
}

TEST_P(Library, ACalibratedRegionOfNInstructionsReadsN) {
  Counters counters("<user_time,cycles:u,instructions:u>");
  ASSERT_EQ(counters.reads_in_user_space(), GetParam());
  const Handle instructions = counters.handle("instructions:u");
  EXPECT_GT(counters.measure([] {})[instructions].value, 0U);

  counters.calibrate();
  EXPECT_EQ(counters.measure([] {})[instructions].value, 0U);
  EXPECT_EQ(counters.measure([] { execute<1>(); })[instructions].value, 1U);
  EXPECT_EQ(counters.measure([] { execute<100>(); })[instructions].value, 100U);
  EXPECT_EQ(counters.measure([] { execute<5000>(); })[instructions].value, 5000U);
  EXPECT_EQ(counters.read()[instructions].value, 5101U);
}

TEST_P(Library, CalibrationHoldsForScopesAndRegionsByHand) {
  Counters counters("instructions:u");
  counters.calibrate();
  {
    const auto region = counters.scope();
    execute<300>();
  }
  execute<50>();
  counters.start();
  execute<20>();
  counters.stop();
  EXPECT_EQ(counters.read()["instructions:u"].value, 320U);
}

TEST_P(Library, CalibrationHoldsThroughTheCInterface) {
  forge_stat_counters* counters = forge_stat_open("<cycles:u,instructions:u>", nullptr);
  ASSERT_NE(counters, nullptr) << forge_stat_error();
  forge_stat_calibrate(counters);
  forge_stat_start(counters);
  execute<700>();
  forge_stat_stop(counters);
  std::uint64_t instructions = 0;
  EXPECT_EQ(forge_stat_value(forge_stat_read(counters), 1, &instructions), FORGE_STAT_COUNTED);
  EXPECT_EQ(instructions, 700U);
  forge_stat_close(counters);
}

TEST_P(Library, ComputesTheMetricsOfARegion) {
  Counters counters("", Target::calling_thread(), {.metrics = "IPC"});
  EXPECT_NEAR(counters.measure(spin).metric("IPC").value.value(), 0.5, 0.001);
}

TEST_P(Library, EntersTheKernelOnlyWithoutUserSpaceReads) {
  Counters in_kernel("instructions:k", Target::calling_thread(), {.user_space_reads = false});
  Counters counters("<cycles:u,instructions:u>");
  in_kernel.calibrate();
  std::uint64_t least = UINT64_MAX;  // A timer tick may come in between.
  for (int round = 0; round < 10; ++round) {
    const Results& cost = in_kernel.measure([&] { counters.measure([] {}); });
    least = std::min(least, cost["instructions:k"].value.value());
  }
  EXPECT_EQ(least < 100, GetParam()) << least;  // A system call takes over a thousand.
}

TEST_P(Library, ScalesGroupsThatTakeTurns) {
  const std::string four = "{instructions:u,instructions:u,instructions:u,instructions:u}";
  Counters counters(four + "," + four + "," + four);
  for (const Count& count : counters.measure([] {
         for (int i = 0; i < 10; ++i) spin();
       })) {
    EXPECT_NEAR(static_cast<double>(count.value.value()), 200e6, 6e6);
    EXPECT_NEAR(count.running_share(), 1.0 / 3, 0.05);
  }
}

TEST_P(Library, CountsItsOwnThreadWhenUsedFromAnotherOrAfterAFork) {
  Counters counters("instructions:u");
  const auto counts_its_owner = [&] {
    return counters.measure(spin)["instructions:u"].value.value_or(0) < 100'000;
  };
  std::thread([&] { EXPECT_TRUE(counts_its_owner()); }).join();
  const pid_t child = fork();
  if (child == 0) _exit(counts_its_owner() ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace forge_stat
