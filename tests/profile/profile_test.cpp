// What real runs here cannot show: hardware events, other kernels, guests and odd mappings.

#include <gtest/gtest.h>

#include "analysis/profile/profile_analyser.hpp"
#include "capture/sampling_plan.hpp"
#include "events/machines.hpp"
#include "events/resolver.hpp"
#include "fake/fake_kernel.hpp"

namespace forge_stat::analysis {
namespace {

TEST(ProfilePlan, SamplesCyclesWhereThereIsAPmu) {
  const TempFolder folder;
  FakeKernel fake_kernel;
  const kernel::Machine machine{fake_kernel, x86_machine(folder)};
  capture::SamplingRequest request;
  for (events::EventGroup& group : events::Resolver(machine.roots).resolve("cycles,page-faults"))
    request.profiled.push_back(group.members.front());
  const capture::SamplingPlan plan = capture::plan_sampling(machine, request, {});
  const perf_event_attr& cycles = plan.samplers.at(0).event.encodings.at(0).attr;
  EXPECT_EQ(cycles.type, PERF_TYPE_HARDWARE);
  EXPECT_EQ(cycles.sample_freq, 4000U);
  constexpr std::uint64_t kNeeded = PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_PERIOD;
  EXPECT_EQ(cycles.sample_type & kNeeded, kNeeded);
  EXPECT_EQ(plan.samplers.at(1).event.period, 1U);
  EXPECT_TRUE(plan.diagnostics.empty());
}

TEST(KernelSymbols, NamesOnlyWhatASymbolCovers) {
  const TempFolder folder;
  folder.write("kallsyms",
               "1000 T _text\n1100 T first\n1200 T _etext\n1300 D data\n1400 t last\n"
               "9000 t later\t[two]\n8000 t inner\t[one]\n");
  folder.write("modules", "one 8192 0 - Live 0x8000\ntwo 4096 0 - Live 0x9000 (O)\n");
  const Roots roots{.sysfs = folder.path(), .procfs = folder.path()};
  const symbols::KernelSymbols names(roots);
  EXPECT_EQ(names.name_at(0x11ff, ""), "first");
  EXPECT_EQ(names.name_at(0x8010, "one"), "inner");
  for (const std::uint64_t address : {0xfff, 0x1200, 0x1300, 0x7000, 0x8010})
    EXPECT_EQ(names.name_at(address, ""), "") << address;
  const auto parts = symbols::kernel_parts(roots);
  EXPECT_EQ(parts.at(0).start, 0x1000U);
  EXPECT_EQ(parts.at(1).size, 0x1000U);

  folder.write("kallsyms", "0000 T _text\n0000 T first\n");
  EXPECT_TRUE(symbols::KernelSymbols(roots).hidden());
}

TEST(CodeMap, FollowsOverlapsForksAndExecs) {
  CodeMap map;
  map.add({.pid = 1, .start = 100, .size = 100, .offset = 1000, .path = "/old"});
  map.take({.kind = trace::Record::Kind::fork, .pid = 2, .tid = 2, .parent_pid = 1, .time_ns = 1});
  map.add({.pid = 1, .start = 120, .size = 30, .path = "/new"});
  const auto at = [&](std::int32_t pid, std::uint64_t address) {
    const CodePlace place = CodeMap::find(map.ranges_of(pid), address);
    return map.objects()[place.owner].name + '+' + std::to_string(place.value);
  };
  EXPECT_EQ(at(1, 119), "/old+1019");
  EXPECT_EQ(at(1, 120), "/new+0");
  EXPECT_EQ(at(1, 150), "/old+1050");
  EXPECT_EQ(at(1, 200), "[unknown]+0");
  EXPECT_EQ(at(2, 120), "/old+1020");
  map.take({.kind = trace::Record::Kind::comm, .exec = true, .pid = 2, .tid = 2});
  EXPECT_EQ(at(2, 120), "[unknown]+0");
}

// The files do not exist, so each is one function.
class ProfileOfRecords : public testing::Test {
 protected:
  ProfileOfRecords() {
    analyser.declare(event);
    analyser.take_mapping({.pid = 1, .start = 100, .size = 100, .path = "/missing/a"});
    analyser.take_mapping({.pid = 1, .start = 200, .size = 100, .path = "/missing/b"});
  }

  void sample(const std::vector<std::uint64_t>& chain, std::uint64_t period, bool guest = false) {
    analyser.take({.in_guest = guest,
                   .pid = 1,
                   .tid = 1,
                   .event = &event,
                   .ip = chain.front(),
                   .period = period,
                   .call_chain = chain});
  }

  const Profile& finish() {
    std::optional<std::uint64_t> window;
    return *find_profile(sections = {analyser.finish({{}, {}, {}, diagnostics, window})});
  }

  const trace::EventType event{.name = "cycles"};
  ProfileAnalyser analyser{{{"*"}}};
  Diagnostics diagnostics;
  Sections sections;
};

TEST_F(ProfileOfRecords, CountsARecursiveFunctionOnceInAStack) {
  sample({150, 250, 160, 260}, 7);
  sample({250, 200, 999, 250}, 5);  // The first return address is just past the end of a.
  const Profile& profile = finish();
  const auto rows = rank_functions(profile, profile.events.at(0));
  ASSERT_EQ(rows.size(), 2U);
  EXPECT_EQ(profile.functions[rows[0].function].object, "/missing/a");
  EXPECT_EQ(rows[0].self, 7U);
  EXPECT_EQ(rows[0].inclusive, 12U);
  EXPECT_EQ(rows[1].inclusive, 12U);
  EXPECT_EQ(profile.events[0].stacks.at(1).frames.size(), 2U);
}

TEST_F(ProfileOfRecords, KeepsEachRunsWeightsButNotThoseOfADroppedRun) {
  sample({150}, 1);
  sample({151}, 2);
  analyser.next_run();
  analyser.next_run();
  sample({250}, 4);
  analyser.next_run();
  sample({150}, 8);
  analyser.drop_last_run();
  const EventProfile& profile = finish().events.at(0);
  EXPECT_EQ(profile.self_by_run, (std::vector<std::vector<std::uint64_t>>{{3}, {}, {0, 4}}));
  EXPECT_EQ(profile.total, 7U);
  EXPECT_EQ(profile.samples, 3U);
}

TEST_F(ProfileOfRecords, GivesNoNamesToAnotherKernelOrAGuest) {
  const std::uint64_t start = symbols::kernel_parts({}).front().start | std::uint64_t{1} << 63;
  analyser.take_mapping({.in_kernel = true,
                         .start = start,
                         .size = 9999,
                         .offset = start,
                         .build_id = "another",
                         .path = "[kernel.kallsyms]_text"});
  sample({start + 5000}, 1);
  sample({150}, 1, true);
  const Profile& profile = finish();
  ASSERT_EQ(profile.functions.size(), 2U);
  EXPECT_EQ(profile.functions[0].object, "[guest]");
  EXPECT_EQ(profile.functions[1].name, "[unknown]");
  EXPECT_NE(diagnostics.at(0).message().find("another kernel"), std::string::npos);
}

}  // namespace
}  // namespace forge_stat::analysis
