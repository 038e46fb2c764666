// Marked regions on QEMU's cortex-a57, which counts instructions exactly.

#include <map>

#include "command/driver.hpp"
#include "guest/guest.hpp"

namespace forge_stat {
namespace {

using MarkedRegions = Guest;
using CountsById = std::map<std::string, std::string>;

// The values of one event, by region. The whole run's is under "".
CountsById count_regions(Words options, const Words& steps, std::string_view event) {
  options = options + Words{"--regions", "-x,", "--", sibling_program("marked")} + steps;
  const Finished done = run_program(stat_program(options));
  CountsById counts;
  for (const std::string_view line : split(done.err, '\n')) {
    const auto fields = split(line, ',');
    if (fields.size() > 3 && fields[3] == event) counts[std::string(fields[0])] = fields[1];
  }
  EXPECT_FALSE(counts.empty()) << done.err;
  return counts;
}

CountsById nops_times(int calls) {
  const auto times = [&](int instructions) { return std::to_string(calls * instructions); };
  return {{"outer", times(5108)},
          {"outer/none", "0"},
          {"outer/one", times(1)},
          {"outer/hundred", times(100)},
          {"outer/five thousand", times(5000)}};
}

TEST_F(MarkedRegions, ARegionOfNInstructionsReadsN) {
  for (const char* events : {"instructions:u", "{cycles:u,instructions:u},faults,task-clock"}) {
    CountsById once = count_regions({"-e", events}, {"nops"}, "instructions:u");
    EXPECT_EQ(once.erase(""), 1U);
    EXPECT_EQ(once, nops_times(1)) << events;
    CountsById many =
        count_regions({"-e", events}, {"threads4", "x50", "nops", ";", ";"}, "instructions:u");
    many.erase("");
    EXPECT_EQ(many, nops_times(200)) << events;
  }
}

TEST_F(MarkedRegions, SoItDoesBesideAToolEvent) {
  CountsById counts =
      count_regions({"-e", "<user_time,cycles:u,instructions:u>"}, {"nops"}, "instructions:u");
  EXPECT_EQ(counts["outer/none"], "0");
  EXPECT_EQ(counts["outer/five thousand"], "5000");
  // Reading the clock takes a few more instructions at some moments.
  EXPECT_NEAR(std::stod(counts["outer"]), 5108, 100);
}

// Six counters cannot hold four events twice, nor eight at once.
TEST_F(MarkedRegions, TheRegionsGetTheCountersIfThereAreTooFew) {
  const std::string four = "{instructions:u,instructions:u,instructions:u,instructions:u}";
  EXPECT_EQ(count_regions({"-e", four}, {"nops"}, "instructions:u"), nops_times(1));
  EXPECT_EQ(count_regions({"--no-multiplex", "-e", four + "," + four}, {"nops"}, "instructions:u"),
            nops_times(1));
}

}  // namespace
}  // namespace forge_stat
