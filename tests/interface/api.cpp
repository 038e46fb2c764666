// Uses the whole released C++ API, so that a change that would break a user's program breaks this.
#include <unistd.h>

#include <cerrno>
#include <forge_stat/forge_stat.hpp>
#include <sstream>
#include <thread>
#include <type_traits>

#include "expect.hpp"
#include "pages.hpp"

namespace {

using forge_stat::Count;
using forge_stat::Counters;
using forge_stat::Error;
using forge_stat::Handle;
using forge_stat::Options;
using forge_stat::Results;
using forge_stat::Status;
using forge_stat::Target;
using std::size_t;
using std::string;
using std::string_view;
using std::uint64_t;

// It compiles only if the member, or one of its overloads, converts to this type.
template <typename Pointer>
constexpr bool has(Pointer /*member*/) {
  return true;
}

static_assert(std::is_same_v<std::underlying_type_t<Status>, std::uint8_t>);
static_assert(!std::is_convertible_v<Status, int>);
static_assert(Status::counted == Status{0} && Status::not_counted == Status{1} &&
              Status::not_supported == Status{2});
static_assert(std::is_same_v<std::underlying_type_t<Handle>, size_t>);
static_assert(!std::is_convertible_v<Handle, size_t>);

static_assert(std::is_convertible_v<Error*, std::runtime_error*>);
static_assert(!std::is_convertible_v<string, Error>);
static_assert(has<int (Error::*)() const noexcept>(&Error::code));

static_assert(std::is_aggregate_v<Count>);
static_assert(has<string_view Count::*>(&Count::name));
static_assert(has<Status Count::*>(&Count::status));
static_assert(has<std::optional<uint64_t> Count::*>(&Count::value));
static_assert(has<string_view Count::*>(&Count::reason));
static_assert(has<string_view Count::*>(&Count::unit));
static_assert(has<double Count::*>(&Count::scale));
static_assert(has<uint64_t Count::*>(&Count::raw));
static_assert(has<uint64_t Count::*>(&Count::enabled_ns));
static_assert(has<uint64_t Count::*>(&Count::running_ns));
static_assert(has<uint64_t Count::*>(&Count::overhead));
static_assert(has<double (Count::*)() const noexcept>(&Count::running_share));

static_assert(std::is_default_constructible_v<Results> && std::is_copy_assignable_v<Results> &&
              std::is_nothrow_move_constructible_v<Results>);
static_assert(has<const Count& (Results::*)(Handle) const noexcept>(&Results::operator[]));
static_assert(has<const Count& (Results::*)(size_t) const noexcept>(&Results::operator[]));
static_assert(has<const Count& (Results::*)(string_view) const>(&Results::operator[]));
static_assert(has<const Count* (Results::*)(string_view) const noexcept>(&Results::find));
static_assert(has<size_t (Results::*)() const noexcept>(&Results::size));
static_assert(has<const Count* (Results::*)() const noexcept>(&Results::begin));
static_assert(has<const Count* (Results::*)() const noexcept>(&Results::end));
static_assert(has<string (Results::*)() const>(&Results::to_string));

static_assert(std::is_copy_constructible_v<Target> && !std::is_default_constructible_v<Target>);
static_assert(has<Target (*)()>(&Target::calling_thread));
static_assert(has<Target (*)()>(&Target::this_process));
static_assert(has<Target (*)(int)>(&Target::process));
static_assert(has<Target (*)(int)>(&Target::thread));
static_assert(has<Target (*)(string)>(&Target::cpus));
static_assert(has<Target (*)()>(&Target::all_cpus));

static_assert(std::is_aggregate_v<Options> && Options{}.user_space_reads);
static_assert(has<bool Options::*>(&Options::user_space_reads));

static_assert(std::is_constructible_v<Counters, string_view, const Target&, const Options&>);
static_assert(!std::is_convertible_v<string_view, Counters>);
static_assert(std::is_nothrow_move_constructible_v<Counters> &&
              std::is_nothrow_move_assignable_v<Counters>);
static_assert(!std::is_copy_constructible_v<Counters> && !std::is_copy_assignable_v<Counters>);
static_assert(!std::is_move_constructible_v<Counters::Scope> &&
              !std::is_copy_assignable_v<Counters::Scope>);
static_assert(has<void (Counters::*)() noexcept>(&Counters::start));
static_assert(has<void (Counters::*)() noexcept>(&Counters::stop));
static_assert(has<Counters::Scope (Counters::*)() noexcept>(&Counters::scope));
static_assert(has<const Results& (Counters::*)() noexcept>(&Counters::read));
static_assert(has<void (Counters::*)() noexcept>(&Counters::reset));
static_assert(has<void (Counters::*)() noexcept>(&Counters::calibrate));
static_assert(has<Handle (Counters::*)(string_view) const>(&Counters::handle));
static_assert(has<const std::vector<string>& (Counters::*)() const noexcept>(&Counters::notes));
static_assert(has<bool (Counters::*)() const noexcept>(&Counters::reads_in_user_space));

template <typename Work>
constexpr bool kMeasuresWithoutThrowing =
    noexcept(std::declval<Counters&>().measure(std::declval<Work>()));
static_assert(kMeasuresWithoutThrowing<void (*)() noexcept> &&
              !kMeasuresWithoutThrowing<int (*)()>);
static_assert(std::is_same_v<decltype(std::declval<Counters&>().measure(getpid)), const Results&>);

constexpr size_t kPages = 500;

void work() { touch_pages(kPages); }

bool shows_work(const Results& results, double times) {
  const std::optional<uint64_t> faults = results[kFaults].value;
  return faults && is_about(static_cast<double>(*faults), times * kPages);
}

template <typename Call>
std::optional<Error> error_of(Call call) {
  try {
    call();
  } catch (const Error& error) {
    return error;
  }
  return std::nullopt;
}

void plain_values() {
  EXPECT(Error("why").what() == string("why") && Error("why").code() == 0);
  EXPECT(Error("why", EPERM).code() == EPERM);
  Count count;
  EXPECT(count.status == Status::not_counted && !count.value && count.scale == 1);
  EXPECT(count.running_share() == 1);
  count.enabled_ns = 4;
  count.running_ns = 1;
  EXPECT(count.running_share() == 0.25);
  EXPECT(Results().size() == 0 && Results().to_string().empty());
}

void results_outlive_their_counters() {
  Results results;
  Handle clock{};
  {
    Counters counters("<page-faults:u,duration_time>,software/config=9999/u");
    clock = counters.handle("duration_time");
    results = counters.measure(work);
  }
  EXPECT(results.size() == 3 && results.end() - results.begin() == 3);
  const Count& faults = results[size_t{0}];
  EXPECT(shows_work(results, 1) && &faults == results.find(kFaults) && &faults == results.begin());
  EXPECT(faults.name == kFaults && faults.status == Status::counted && faults.reason.empty());
  EXPECT(faults.unit.empty() && faults.scale == 1 && faults.raw == faults.value);
  EXPECT(faults.enabled_ns > 0 && faults.running_ns == faults.enabled_ns && faults.overhead == 0);
  EXPECT(results[clock].name == "duration_time" && results[clock].unit == "ns");
  const Count& unknown = results[size_t{2}];
  EXPECT(unknown.status == Status::not_supported && !unknown.value && !unknown.reason.empty());
  EXPECT(results.find("cycles") == nullptr);
  EXPECT(error_of([&] { (void)results["cycles"]; }));

  std::ostringstream stream;
  stream << results;
  EXPECT(stream.str() == results.to_string());
  EXPECT(stream.str().find("<not supported>") != string::npos);
}

void regions_add_up() {
  Counters counters(kFaults, Target::calling_thread(), {.user_space_reads = false});
  EXPECT(!counters.reads_in_user_space() && counters.notes().empty());
  counters.start();
  counters.start();
  counters.stop();
  work();
  counters.stop();
  work();
  EXPECT(shows_work(counters.read(), 1));
  {
    const Counters::Scope scope = counters.scope();
    work();
  }
  EXPECT(shows_work(counters.measure(work), 1));
  EXPECT(shows_work(counters.read(), 3));

  Counters moved(std::move(counters));
  counters = std::move(moved);
  counters.reset();
  counters.measure(work);
  EXPECT(shows_work(counters.read(), 1));
}

void calibration_takes_off_an_overhead() {
  Counters counters("duration_time");
  counters.calibrate();
  EXPECT(counters.measure(work)["duration_time"].overhead > 0);
}

void targets() {
  const auto with_a_thread = [] {
    work();
    std::thread(work).join();
  };
  EXPECT(shows_work(Counters(kFaults).measure(with_a_thread), 1));
  EXPECT(shows_work(Counters(kFaults, Target::thread(gettid())).measure(with_a_thread), 1));
  EXPECT(shows_work(Counters(kFaults, Target::this_process()).measure(with_a_thread), 2));
  EXPECT(shows_work(Counters(kFaults, Target::process(getpid())).measure(with_a_thread), 2));
  if (geteuid() != 0) return;
  EXPECT(Counters(kFaults, Target::all_cpus()).measure(work)[kFaults].value >= kPages);
  EXPECT(Counters(kFaults, Target::cpus("0")).measure(work)[kFaults].status == Status::counted);
}

void errors() {
  EXPECT(error_of([] { const Counters counters("xyzzy"); }));
  EXPECT(error_of([] { const Counters counters(kFaults, Target::cpus("x")); }));
  EXPECT(error_of([] { const Counters counters(kFaults, Target::process(0x7fffffff)); }));
  EXPECT(error_of([] { (void)Counters(kFaults).handle("cycles"); }));
}

}  // namespace

int main() {
  plain_values();
  results_outlive_their_counters();
  regions_add_up();
  calibration_takes_off_an_overhead();
  targets();
  errors();
  return failures == 0 ? 0 : 1;
}
