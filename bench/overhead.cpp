// What counters cost the thread that uses them. Each benchmark is named FAMILY/CONTESTANT.

#include <benchmark/benchmark.h>
#include <sched.h>

#include <forge_stat/forge_stat.h>
#include <array>
#include <functional>
#include <memory>
#include <thread>

#include "contestants.hpp"
#include "samplers.hpp"

namespace forge_stat {
namespace {

using benchmark::State;

// A clock and then fault counters: any user may count these, and they mean the same to all three.
Setup software_events(std::size_t size, bool grouped = true) {
  const std::array faults{software_event("page-faults", PERF_COUNT_SW_PAGE_FAULTS),
                          software_event("minor-faults", PERF_COUNT_SW_PAGE_FAULTS_MIN),
                          software_event("major-faults", PERF_COUNT_SW_PAGE_FAULTS_MAJ)};
  NamedAttrs events{software_event("task-clock", PERF_COUNT_SW_TASK_CLOCK)};
  while (events.size() < size) events.push_back(faults[(events.size() - 1) % faults.size()]);
  return Setup(events, grouped);
}

struct Getppid {
  static NamedAttr event() { return tracepoint_event("syscalls", "sys_enter_getppid"); }
  void operator()() const { syscall(SYS_getppid); }
};

// A byte goes to a thread on the same CPU and comes back, so this thread is switched out once.
class PingPong {
 public:
  PingPong() {
    cpu_set_t here{};
    CPU_SET(sched_getcpu(), &here);
    sched_getaffinity(0, sizeof allowed_, &allowed_);
    if (sched_setaffinity(0, sizeof here, &here) != 0) throw system_error("pinning", errno);
    echo_ = std::thread([this] {
      while (ping_.receive()) pong_.send();
    });
  }

  ~PingPong() {
    ping_.input.reset();
    echo_.join();
    sched_setaffinity(0, sizeof allowed_, &allowed_);
  }

  static NamedAttr event() { return tracepoint_event("sched", "sched_switch"); }

  void operator()() const {
    if (!ping_.send() || !pong_.receive()) throw system_error("pipe", errno);
  }

 private:
  struct Pipe {
    Pipe() {
      std::array<int, 2> ends{};
      if (pipe(ends.data()) != 0) throw system_error("pipe", errno);
      output.reset(ends[0]);
      input.reset(ends[1]);
    }

    bool send() const { return write(input.get(), "", 1) == 1; }

    bool receive() const {
      char byte = 0;
      return read(output.get(), &byte, 1) == 1;
    }

    Fd output;
    Fd input;
  };

  Pipe ping_;
  Pipe pong_;
  cpu_set_t allowed_{};
  std::thread echo_;
};

template <typename Contestant>
void require_counting(Contestant& counters) {
  if constexpr (std::is_base_of_v<Counters, Contestant>) require_counted(counters.read());
}

template <typename Contestant>
void open_and_close(State& state, const Setup& setup) {
  for (auto _ : state) {
    Contestant counters(setup);
    benchmark::DoNotOptimize(&counters);
  }
}

template <typename Contestant>
void start_and_stop(State& state, const Setup& setup) {
  Contestant counters(setup);
  for (auto _ : state) {
    counters.start();
    counters.stop();
  }
  require_counting(counters);
}

template <typename Contestant>
void read_while_running(State& state, const Setup& setup) {
  Contestant counters(setup);
  counters.start();
  for (auto _ : state) benchmark::DoNotOptimize(&counters.read());
  require_counting(counters);
}

// Unlike the others it takes each value too, which costs a call each.
void read_in_c(State& state, const Setup& setup) {
  const std::unique_ptr<forge_stat_counters, decltype(&forge_stat_close)> owner(
      forge_stat_open(setup.text.c_str(), nullptr), forge_stat_close);
  forge_stat_counters* counters = owner.get();
  if (counters == nullptr) throw Error(forge_stat_error());
  forge_stat_start(counters);
  const std::size_t events = setup.attrs.size();
  std::uint64_t value = 0;
  int statuses = 0;
  for (auto _ : state) {
    const forge_stat_results* results = forge_stat_read(counters);
    for (std::size_t event = 0; event < events; ++event)
      statuses |= forge_stat_value(results, event, &value);
  }
  if (statuses != FORGE_STAT_COUNTED) throw Error("an event was not counted");
}

// Whether they count anything depends on how this program was started.
void mark_region(State& state) {
  for (auto _ : state) {
    forge_stat_region_begin("solve");
    forge_stat_region_end("solve");
  }
}

template <typename Contestant>
void read_twice(State& state, const Setup& setup) {
  Contestant counters(setup);
  counters.start();
  for (auto _ : state) {
    benchmark::DoNotOptimize(&counters.read());
    benchmark::DoNotOptimize(&counters.read());
  }
}

template <typename Work>
void work_alone(State& state) {
  const Work work;
  for (auto _ : state) work();
}

template <typename Contestant, typename Work>
void work_while_counting(State& state) {
  const Work work;
  Contestant counters(Setup({Work::event()}));
  counters.start();
  for (auto _ : state) work();
  require_counting(counters);
}

template <typename Sampler, typename Work>
void work_while_sampling(State& state) {
  constexpr std::int64_t kCallsPerDrain = 256;
  const Work work;
  Sampler sampler(sampling(Work::event()));
  std::int64_t calls = 0;
  std::int64_t samples = 0;
  sampler.start();
  for (auto _ : state) {
    work();
    if (++calls % kCallsPerDrain == 0) samples += sampler.drain();
  }
  if (samples + sampler.drain() < calls) throw Error("samples were lost");
}

// A benchmark that cannot run, as for lack of privilege, is skipped with the cause.
void add(const std::string& name, const std::function<void(State&)>& body) {
  benchmark::RegisterBenchmark(name.c_str(), [body](State& state) {
    try {
      body(state);
    } catch (const Error& error) {
      const std::string cause = error.what();
      state.SkipWithError(("skipped: " + cause.substr(0, cause.find('\n'))).c_str());
    }
  });
}

template <typename Contestant>
void add_contestant(const std::string& name) {
  const auto family = [&](const std::string& prefix, auto* body, const Setup& setup) {
    add(prefix + "/" + name, [body, setup](State& state) { body(state, setup); });
  };
  const Setup group = software_events(4);
  const Setup separate = software_events(4, false);
  family("OpenClose", open_and_close<Contestant>, group);
  family("GroupStartStop", start_and_stop<Contestant>, group);
  family("SeparateStartStop", start_and_stop<Contestant>, separate);
  family("ToolStartStop", start_and_stop<WithToolEvents<Contestant>>, group);
  family("GroupRead", read_while_running<Contestant>, group);
  family("SeparateRead", read_while_running<Contestant>, separate);
  family("ToolRead", read_while_running<WithToolEvents<Contestant>>, group);
  for (const std::size_t size : {1, 2, 8, 16}) {
    family("ReadOf" + std::to_string(size), read_while_running<Contestant>, software_events(size));
  }
}

template <typename Work>
void add_work(const std::string& name) {
  add(name + "Alone/syscall", work_alone<Work>);
  add(name + "Counted/forge_stat", work_while_counting<Ours, Work>);
  add(name + "Counted/syscall", work_while_counting<Bare, Work>);
  add(name + "Sampled/syscall", work_while_sampling<BareSampler, Work>);
#ifdef FORGE_STAT_HAVE_LIBPERF
  add(name + "Counted/libperf", work_while_counting<Libperf, Work>);
  add(name + "Sampled/libperf", work_while_sampling<LibperfSampler, Work>);
#endif
}

void add_all() {
  add_contestant<Ours>("forge_stat");
  add_contestant<Bare>("syscall");
#ifdef FORGE_STAT_HAVE_LIBPERF
  add_contestant<Libperf>("libperf");
#endif
  const Setup group = software_events(4);
  add("GroupRead/c", [group](State& state) { read_in_c(state, group); });
  add("Markers/forge_stat", mark_region);
  add("Markers/syscall", [group](State& state) { read_twice<Bare>(state, group); });
  add_work<Getppid>("Getppid");
  add_work<PingPong>("PingPong");
}

}  // namespace
}  // namespace forge_stat

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  forge_stat::add_all();
  const std::size_t matched = benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return matched > 0 ? 0 : 1;
}
