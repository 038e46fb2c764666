// Benchmarks that store to a watched word a known number of times in each iteration.

#include <cstdint>
#include <cstdio>
#include <forge_stat/benchmark.hpp>
#include <string>

namespace {

constexpr int kIterations = 64;

// All the threads share it, so a thread that counted another's stores would read too many.
alignas(8) std::uint64_t watched;

void store(int times) {
  for (int done = 0; done < times; ++done) __atomic_store_n(&watched, 1, __ATOMIC_RELAXED);
}

std::string stores() {
  char name[64];
  std::snprintf(name, sizeof name, "mem:%p/8:w", static_cast<void*>(&watched));
  return name;
}

void plain(benchmark::State& state) {
  store(5);
  {
    const forge_stat::BenchmarkCounters counters(state, stores());
    for ([[maybe_unused]] auto _ : state) store(3);
  }
  store(5);
}

void paused(benchmark::State& state) {
  forge_stat::BenchmarkCounters counters(state, stores());
  for ([[maybe_unused]] auto _ : state) {
    store(1);
    counters.pause();
    state.PauseTiming();
    store(5);
    state.ResumeTiming();
    counters.resume();
    store(2);
  }
}

void idle(benchmark::State& state) {
  const forge_stat::BenchmarkCounters counters(state, stores());
  for ([[maybe_unused]] auto _ : state) store(0);
}

// No machine supports max_rss for a region.
void unsupported(benchmark::State& state) {
  const forge_stat::BenchmarkCounters counters(state, "<max_rss," + stores() + ">");
  for ([[maybe_unused]] auto _ : state) store(3);
}

BENCHMARK(plain)->Iterations(kIterations);
BENCHMARK(paused)->Iterations(kIterations);
BENCHMARK(plain)->Iterations(kIterations)->Threads(2);
BENCHMARK(paused)->Iterations(kIterations)->Threads(2);
BENCHMARK(idle)->Iterations(kIterations);
BENCHMARK(unsupported)->Iterations(kIterations);

}  // namespace

BENCHMARK_MAIN();
