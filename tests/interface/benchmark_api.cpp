// Uses the whole released adapter for Google Benchmark.
#include <forge_stat/benchmark.hpp>
#include <type_traits>
#include <utility>
#include <vector>

#include "expect.hpp"
#include "pages.hpp"

namespace {

using forge_stat::BenchmarkCounters;

static_assert(std::is_constructible_v<BenchmarkCounters, benchmark::State&, std::string_view>);
static_assert(!std::is_copy_constructible_v<BenchmarkCounters> &&
              !std::is_copy_assignable_v<BenchmarkCounters>);
static_assert(noexcept(std::declval<BenchmarkCounters&>().pause()));
static_assert(noexcept(std::declval<BenchmarkCounters&>().resume()));

constexpr std::size_t kPages = 500;

void half_paused(benchmark::State& state) {
  BenchmarkCounters counters(state, "page-faults:u,software/config=9999/u",
                             forge_stat::Target::calling_thread(), {.user_space_reads = false});
  for ([[maybe_unused]] auto iteration : state) {
    counters.pause();
    touch_pages(kPages);
    counters.resume();
    touch_pages(kPages);
  }
}
BENCHMARK(half_paused)->Iterations(4);

struct Collector : benchmark::BenchmarkReporter {
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& reported) override { runs = reported; }

  std::vector<Run> runs;
};

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  Collector collector;
  benchmark::RunSpecifiedBenchmarks(&collector);
  EXPECT(collector.runs.size() == 1);
  for (auto& run : collector.runs) {
    EXPECT(run.counters.size() == 1 && is_about(run.counters[kFaults].value, kPages));
    EXPECT(run.report_label.starts_with("software/config=9999/u: "));
  }
  return failures == 0 ? 0 : 1;
}
