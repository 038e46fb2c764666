#include "session/instruments/tracing/total_check.hpp"

#include <gtest/gtest.h>

#include "support/mentions.hpp"

namespace forge_stat::session {
namespace {

events::Event tracepoint(std::string name, std::uint64_t id, std::string filter = "") {
  events::Encoding encoding;
  encoding.attr.type = PERF_TYPE_TRACEPOINT;
  encoding.attr.config = id;
  return {.name = std::move(name), .encodings = {encoding}, .filter = std::move(filter)};
}

// The counts have a row for each of two CPUs.
Diagnostics check_totals(events::Event sampled, const capture::SamplerTotals& totals,
                         Status second_row = Status::counted) {
  const std::vector<attach::PlannedEvent> counted{
      {.event = tracepoint("a:other", 6), .source = attach::Source::kernel},
      {.event = tracepoint("a:b", 7), .source = attach::Source::kernel}};
  capture::SamplingPlan plan;
  plan.samplers = {{.event = std::move(sampled)}};
  const Table table{.rows = {{.event = 0, .count = {.value = 5}},
                             {.event = 1, .count = {.value = 600}},
                             {.event = 1, .count = {.status = second_row, .value = 400}}}};
  TotalCheck check(counted, plan);
  check.add_run(table, {&totals, 1}, true);
  return check.diagnostics();
}

TEST(TotalCheck, OneHitThatOnlyTheCounterSawIsReported) {
  EXPECT_TRUE(check_totals(tracepoint("a:b", 7), {.count = 1000}).empty());
  const Diagnostics diagnostics = check_totals(tracepoint("renamed", 7), {.count = 999});
  ASSERT_EQ(diagnostics.size(), 1U);
  EXPECT_EQ(diagnostics[0].code, "totals_differ");
  EXPECT_TRUE(
      mentions(diagnostics[0].message(), "'a:b' has a total of 1000 in the counts, but of 999"));
}

TEST(TotalCheck, ComparesOnlyWholeTotalsOfTheSameThing) {
  EXPECT_TRUE(check_totals(tracepoint("a:b", 7, "fd==1"), {.count = 999}).empty());
  EXPECT_TRUE(check_totals(tracepoint("a:b", 8), {.count = 999}).empty());
  EXPECT_TRUE(check_totals(tracepoint("a:b", 7), {.uncounted = true}).empty());
  EXPECT_TRUE(check_totals(tracepoint("a:b", 7), {.count = 999}, Status::not_counted).empty());
}

}  // namespace
}  // namespace forge_stat::session
