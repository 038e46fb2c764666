#include "attach/attach.hpp"

#include <gtest/gtest.h>

#include "attach/probe.hpp"
#include "events/machines.hpp"
#include "events/resolver.hpp"
#include "fake/fake_kernel.hpp"

namespace forge_stat::attach {
namespace {

struct AttachTo : testing::Test {
  AttachTo() { write_task(folder, {100}); }

  // The process starts a thread during each of the first `busy` attempts.
  std::size_t attach(std::size_t busy, std::uint64_t pause_ns = 0) {
    return attach_to(target, roots, [&](const std::vector<kernel::Location>& locations) {
      attempts.push_back(locations);
      if (attempts.size() <= busy)
        write_task(folder, {100, 100 + static_cast<int>(attempts.size())});
      if (pause_ns > 0) sleep_ns(pause_ns);
    });
  }

  TempFolder folder;
  Roots roots = x86_machine(folder);
  Target target{.kind = Target::Kind::processes, .ids = {100}};
  std::vector<std::vector<kernel::Location>> attempts;
};

TEST_F(AttachTo, AQuietProcessTakesOneAttempt) {
  EXPECT_EQ(attach(0), 0U);
  EXPECT_EQ(attempts, (std::vector<std::vector<kernel::Location>>{{kernel::Location{100}}}));
}

TEST_F(AttachTo, EachNewThreadIsInTheNextAttemptOrIsReported) {
  const std::size_t missed = attach(2);
  EXPECT_LE(attempts.size(), 3U);
  EXPECT_EQ(attempts.back().size(), attempts.size());
  // A busy machine may use up the time before the last attempt.
  EXPECT_EQ(missed, attempts.size() == 3 ? 0U : 1U);
}

TEST_F(AttachTo, ItGivesUpAfterEightAttempts) {
  EXPECT_EQ(attach(100), 1U);
  EXPECT_LE(attempts.size(), 8U);
}

TEST_F(AttachTo, ASlowAttemptIsNotRepeated) {
  EXPECT_EQ(attach(100, 60 * kMillisecond), 1U);
  EXPECT_EQ(attempts.size(), 1U);
}

TEST_F(AttachTo, NewThreadsDoNotMatterWithoutInheritance) {
  target.inherit = false;
  EXPECT_EQ(attach(100), 0U);
  EXPECT_EQ(attempts.size(), 1U);
}

TEST_F(AttachTo, CpusAreOpenedOnce) {
  target = {.kind = Target::Kind::cpus, .cpus = CpuSet({1, 3})};
  EXPECT_EQ(attach(100), 0U);
  EXPECT_EQ(attempts, (std::vector<std::vector<kernel::Location>>{
                          {kernel::Location{-1, 1}, kernel::Location{-1, 3}}}));
}

TEST(Probe, SettlesEachEventAndKeepsOnlySoftwareOnesOpen) {
  TempFolder folder;
  FakeKernel kernel;
  const kernel::Machine machine{kernel, x86_machine(folder)};
  kernel.on_open = [](const perf_event_attr& attr, const kernel::Location&, int) {
    return attr.exclude_kernel != 0 ? 0 : EACCES;
  };
  const ProbedEvents probed = probe(
      machine,
      events::Resolver(machine.roots).resolve("{faults,cycles},faults,cs,cycles:k,user_time"), {});
  std::vector<Source> sources;
  for (const PlannedEvent& planned : probed.events) sources.push_back(planned.source);
  EXPECT_EQ(sources, (std::vector{Source::kernel, Source::kernel, Source::kernel, Source::rusage,
                                  Source::none, Source::tool}));
  EXPECT_EQ(probed.events[1].event.name, "cycles:u");
  EXPECT_EQ(probed.events[2].typed_group, 1U);
  ASSERT_EQ(probed.diagnostics.size(), 2U);
  EXPECT_EQ(probed.diagnostics[0].code, "user_mode_only");
  EXPECT_EQ(kernel.events().size(), 2U);  // One for faults and one for cs.
}

}  // namespace
}  // namespace forge_stat::attach
