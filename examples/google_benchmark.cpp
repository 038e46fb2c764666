// Adds events to Google Benchmark's table, per iteration.

#include <benchmark/benchmark.h>

#include <forge_stat/benchmark.hpp>

#include "work.hpp"

namespace {

void fresh_pages(benchmark::State& state) {
  const auto pages = static_cast<std::size_t>(state.range(0));
  forge_stat::BenchmarkCounters counters(state, "<cycles,instructions>,page-faults");
  for ([[maybe_unused]] auto _ : state) touch_fresh_pages(pages);
}
BENCHMARK(fresh_pages)->Arg(4)->Arg(64);

}  // namespace

BENCHMARK_MAIN();
