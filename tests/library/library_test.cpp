// The public API on the real kernel. Stores to a watched variable are the known truth.

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <latch>
#include <sstream>
#include <thread>

#include "base/clock.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "forge_stat/forge_stat.hpp"

namespace {
std::atomic<std::size_t> allocations;
}

void* operator new(std::size_t bytes) {
  ++allocations;
  return std::malloc(bytes);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

namespace forge_stat {
namespace {

static_assert(std::is_nothrow_move_constructible_v<Counters>);
static_assert(!std::is_copy_constructible_v<Counters>);
static_assert(noexcept(std::declval<Counters>().read()));

std::atomic<std::uint64_t> watched;

std::string stores() { return fmt::format("mem:{}/8:w:u", static_cast<void*>(&watched)); }

void store(int times) {
  for (int i = 0; i < times; ++i) watched.store(i, std::memory_order_relaxed);
}

void burn(std::uint64_t ms) {
  const auto used = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * kSecond + time.tv_nsec;
  };
  for (const std::uint64_t end = used() + ms * kMillisecond; used() < end;) {
  }
}

double cpu_ms(const Results& results) {
  return static_cast<double>(results["user_time"].value.value() +
                             results["system_time"].value.value()) /
         1e6;
}

std::vector<int> open_descriptors() {
  std::vector<int> fds;
  for (int fd = 0; fd < 256; ++fd) {
    if (fcntl(fd, F_GETFD) >= 0) fds.push_back(fd);
  }
  return fds;
}

class Library : public testing::Test {
  void SetUp() override {
    if (geteuid() != 0 && read_integer("/proc/sys/kernel/perf_event_paranoid") > 2) {
      GTEST_SKIP() << "This user may count nothing.";
    }
  }
};

TEST_F(Library, MeasuresAGroupWithToolEventsAndAnUnsupportedMember) {
  Counters counters("<user_time,software/config=999/," + stores() + ",system_time>");
  burn(20);
  const Results& results = counters.measure([] {
    store(100);
    burn(30);
  });
  EXPECT_EQ(results[stores()].value, 100U);
  EXPECT_GE(cpu_ms(results), 29.9);
  EXPECT_LT(cpu_ms(results), 45);
  const Count& unsupported = results["software/config=999/"];
  EXPECT_EQ(unsupported.status, Status::not_supported);
  EXPECT_EQ(unsupported.value, std::nullopt);

  std::ostringstream printed;
  printed << results;
  EXPECT_NE(printed.str().find(" 100      " + stores() + "\n"), std::string::npos) << printed.str();
  EXPECT_NE(printed.str().find("<not supported>"), std::string::npos);
  EXPECT_NE(printed.str().find(unsupported.reason), std::string::npos);
}

// Without a tool event, read() takes its short way.
TEST_F(Library, AccumulatesRegionsAndReadsWithinThem) {
  for (const std::string& events :
       {stores(), "{faults," + stores() + "}", stores() + ",user_time"}) {
    SCOPED_TRACE(events);
    Counters counters(events);
    const Handle handle = counters.handle(stores());
    EXPECT_EQ(counters.read()[handle].status, Status::not_counted);
    std::uint64_t expected = 0;
    for (int region = 0; region < 3; ++region) {
      counters.start();
      for (int step = 0; step < 3; ++step) {
        store(10);
        EXPECT_EQ(counters.read()[handle].value, expected += 10);
      }
      counters.stop();
      store(1000);
      EXPECT_EQ(counters.read()[handle].value, expected);
    }
    counters.reset();
    EXPECT_EQ(counters.read()[handle].value, std::nullopt);
    EXPECT_EQ(counters.measure([] { store(7); })[handle].value, 7U);
    counters.start();
    store(1);
    EXPECT_EQ(counters.read()[handle].value, 8U);
    counters.reset();
    store(2);
    EXPECT_EQ(counters.read()[handle].value, 2U);
    EXPECT_EQ(counters.read()[handle].value, 2U);
  }
}

TEST_F(Library, RegionsNestAndEndWhenTheWorkThrows) {
  Counters counters(stores());
  const auto work = [&] {
    {
      const auto inner = counters.scope();
      store(1);
    }
    store(2);
    throw std::runtime_error("failed");
  };
  EXPECT_THROW(counters.measure(work), std::runtime_error);
  store(100);
  counters.stop();
  EXPECT_EQ(counters.read()[stores()].value, 3U);
}

TEST_F(Library, CalibrationTakesTheCostOfMeasuringOffEachRegion) {
  Counters counters("duration_time," + stores());
  counters.calibrate();
  const std::uint64_t one = counters.measure([] { burn(1); })["duration_time"].overhead;
  EXPECT_GT(one, 0U);
  counters.measure([] { store(5); });
  const Count& total = counters.read()["duration_time"];
  EXPECT_EQ(total.overhead, 2 * one);
  EXPECT_EQ(total.value, total.raw - 2 * one);
  EXPECT_EQ(counters.read()[stores()].value, 5U);
}

TEST_F(Library, ResultsOutliveTheirCountersAndCountersMove) {
  Results kept;
  {
    Counters first(stores());
    first.start();
    store(4);
    Counters second = std::move(first);
    store(4);
    kept = second.read();
  }
  EXPECT_EQ(kept[stores()].value, 8U);
  EXPECT_EQ(kept.begin()->name, stores());
  EXPECT_EQ(kept.find("cycles"), nullptr);
  EXPECT_THROW(static_cast<void>(kept["cycles"]), Error);
}

TEST_F(Library, EachThreadCountsItselfAlone) {
  std::vector<std::thread> threads;
  for (int i = 1; i <= 8; ++i) {
    threads.emplace_back([i] {
      Counters counters(stores());
      EXPECT_EQ(counters.measure([i] { store(100 * i); })[stores()].value, 100U * i);
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST_F(Library, ToolEventsStayWithTheThreadThatOpenedThem) {
  Counters counters("user_time,system_time");
  std::thread([&] { EXPECT_LT(cpu_ms(counters.measure([] { burn(60); })), 25); }).join();
}

TEST_F(Library, TheTimesOfAThreadThatIsGoneAreNotCounted) {
  std::optional<Counters> counters;
  pid_t tid = 0;
  std::thread([&] {
    tid = gettid();
    counters.emplace("user_time," + stores()).start();
    store(9);
  }).join();
  while (kill(tid, 0) == 0) sleep_ns(kMillisecond);
  counters->stop();
  EXPECT_EQ(counters->read()[0].status, Status::not_counted);
  EXPECT_EQ(counters->read()[1].value, 9U);
}

TEST_F(Library, AForkedChildCannotStopItsParentsCounters) {
  Counters counters(stores());
  counters.start();
  const pid_t child = fork();
  if (child == 0) {
    counters.stop();
    _exit(0);
  }
  waitpid(child, nullptr, 0);
  store(50);
  EXPECT_EQ(counters.read()[0].value, 50U);
}

TEST_F(Library, CountsAWholeProcessWithThreadsOldAndNew) {
  std::latch go(1);
  const auto work = [&] {
    go.wait();
    store(100);
    burn(20);
  };
  std::thread old(work);
  Counters counters("{user_time,system_time," + stores() + "}", Target::this_process());
  const Results& results = counters.measure([&] {
    go.count_down();
    std::thread(work).join();
    old.join();
    store(1);
  });
  EXPECT_EQ(results[stores()].value, 201U);
  EXPECT_GE(cpu_ms(results), 39);
  EXPECT_LT(cpu_ms(results), 60);
}

TEST_F(Library, CountsAnotherProcessAndKnowsWhenItsTimesAreLost) {
  for (const bool reaped_early : {false, true}) {
    std::array<int, 2> gate{};
    ASSERT_EQ(pipe(gate.data()), 0);
    const pid_t child = fork();
    if (char byte = 0; child == 0 && read(gate[0], &byte, 1) == 1) {
      store(123);
      burn(100);
      _exit(0);
    }
    Counters counters("user_time,system_time," + stores(), Target::process(child));
    const Results& results = counters.measure([&] {
      ASSERT_EQ(write(gate[1], "!", 1), 1);
      siginfo_t info{};
      waitid(P_PID, child, &info, WEXITED | (reaped_early ? 0 : WNOWAIT));
    });
    waitpid(child, nullptr, 0);
    for (const int end : gate) close(end);
    EXPECT_EQ(results[stores()].value, 123U);
    if (reaped_early) {
      EXPECT_EQ(results["user_time"].status, Status::not_counted);
    } else {
      EXPECT_NEAR(cpu_ms(results), 100, 25);
    }
  }
}

TEST_F(Library, CountsCpus) {
  if (geteuid() != 0) GTEST_SKIP() << "Only root may count CPUs.";
  Counters counters("cpu-clock,duration_time", Target::cpus("0"));
  const Results& results = counters.measure([] { sleep_ns(50 * kMillisecond); });
  EXPECT_GE(results["cpu-clock"].value, 50 * kMillisecond);
  EXPECT_LE(results["cpu-clock"].value, results["duration_time"].value.value() + kMillisecond);
}

TEST_F(Library, AllocatesNothingOnceOpen) {
  std::vector<Target> targets{Target::calling_thread(), Target::this_process(),
                              Target::thread(gettid())};
  if (geteuid() == 0) targets.push_back(Target::all_cpus());
  for (const Target& target : targets) {
    Counters counters("<user_time,faults,cycles>,task-clock,duration_time", target);
    const std::size_t before = allocations;
    counters.start();
    const bool found = counters.read().find("faults") != nullptr;
    counters.stop();
    counters.reset();
    counters.measure([] {});
    EXPECT_EQ(allocations - before, 0U);
    EXPECT_TRUE(found);
  }
}

TEST_F(Library, LeaksNoDescriptorAcrossExecOrAfterwards) {
  const std::vector<int> before = open_descriptors();
  {
    const Counters counters("<user_time,faults,task-clock>", Target::this_process());
    const std::vector<int> during = open_descriptors();
    EXPECT_GE(during.size(), before.size() + 2);
    for (const int fd : during) {
      if (std::count(before.begin(), before.end(), fd) == 0) {
        EXPECT_EQ(fcntl(fd, F_GETFD), FD_CLOEXEC);
      }
    }
  }
  EXPECT_EQ(open_descriptors(), before);
}

TEST_F(Library, BadInputIsAnError) {
  EXPECT_THROW(Counters("cylces"), Error);
  EXPECT_THROW(Counters(""), Error);
  EXPECT_THROW(Counters("faults", Target::process(0)), Error);
  EXPECT_THROW(Counters("faults", Target::thread(-1)), Error);
  EXPECT_THROW(Counters("faults", Target::cpus("")), Error);
  EXPECT_THROW(Counters("faults", Target::cpus("65535")), Error);
  EXPECT_THROW(static_cast<void>(Counters("faults").handle("cycles")), Error);
}

// The tracepoint leads the kernel group, so the kernel's order is not the one typed.
TEST(LibraryOrder, CountsStayWithTheirEventsWhileRunning) {
  if (geteuid() != 0) GTEST_SKIP() << "Only root may count tracepoints.";
  Counters counters("{" + stores() + ",syscalls:sys_enter_getppid}");
  counters.start();
  for (std::uint64_t round = 1; round <= 3; ++round) {
    store(10);
    getppid();
    const Results& results = counters.read();
    EXPECT_EQ(results[std::size_t{0}].value, 10 * round);
    EXPECT_EQ(results[std::size_t{1}].value, round);
  }
}

}  // namespace
}  // namespace forge_stat
