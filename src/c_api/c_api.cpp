// The counters of forge_stat.h, over those of the C++ library.

#include <array>
#include <cstdio>
#include <limits>

#include "api/factory.hpp"
#include "base/format.hpp"
#include "c_api/empty_region.hpp"
#include "markers/caller_state.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): the header names it.
struct forge_stat_counters {
  forge_stat::Counters counters;
  const forge_stat::Results& results = counters.read();  // Each read fills this same object.
  bool metrics_are_current = false;
  std::vector<forge_stat::MetricValue> metrics{};
  std::vector<forge_stat_metric> plain_metrics{};
  std::string text{};
};

namespace forge_stat::c_api {
namespace {

constexpr double kNoNumber = std::numeric_limits<double>::quiet_NaN();

// Not a string, so that running out of memory can be told too.
thread_local std::array<char, 2048> last_error{};

// Returns what `work` does, or else null with the cause in errno and forge_stat_error().
template <typename Work>
auto or_null(const Work& work) noexcept -> decltype(work()) {
  int code = EINVAL;
  try {
    const markers::CallerState caller;
    return work();
  } catch (const std::bad_alloc&) {
    code = ENOMEM;
    std::snprintf(last_error.data(), last_error.size(), "there is not enough memory");
  } catch (const std::exception& error) {
    if (const auto* own = dynamic_cast<const Error*>(&error); own != nullptr && own->code() != 0)
      code = own->code();
    std::snprintf(last_error.data(), last_error.size(), "%s", error.what());
  }
  errno = code;
  return nullptr;
}

Target target_of(const forge_stat_options& options) {
  switch (options.target) {
    case FORGE_STAT_CALLING_THREAD:
      return Target::calling_thread();
    case FORGE_STAT_THIS_PROCESS:
      return Target::this_process();
    case FORGE_STAT_PROCESS:
      return Target::process(options.id);
    case FORGE_STAT_THREAD:
      return Target::thread(options.id);
    case FORGE_STAT_CPUS:
      return options.cpus != nullptr ? Target::cpus(options.cpus) : Target::all_cpus();
    default:
      throw Error(fmt::format("the target {} is not a forge_stat_target", options.target));
  }
}

std::string_view or_empty(const char* text) { return text != nullptr ? text : ""; }

const Results& unwrap(const forge_stat_results* results) {
  return *reinterpret_cast<const Results*>(results);
}

const Count* count_at(const forge_stat_results* results, std::size_t event) {
  return event < unwrap(results).size() ? &unwrap(results)[event] : nullptr;
}

// Each is a view of a whole string, so it ends with a NUL.
const char* text_at(const forge_stat_results* results, std::size_t event,
                    std::string_view Count::* member) {
  const Count* count = count_at(results, event);
  if (count == nullptr) return nullptr;
  return (count->*member).empty() ? "" : (count->*member).data();
}

void compute_metrics(forge_stat_counters& counters) {
  counters.plain_metrics.clear();
  counters.metrics = counters.results.metrics();
  for (const MetricValue& each : counters.metrics) {
    counters.plain_metrics.push_back(
        {each.name.c_str(), each.unit.c_str(), each.value.value_or(kNoNumber), each.approximate,
         each.impossible, each.level, each.parent.c_str(), each.pmu.c_str(), each.bottleneck});
  }
  counters.metrics_are_current = true;
}

}  // namespace
}  // namespace forge_stat::c_api

using namespace forge_stat;
using namespace forge_stat::c_api;

forge_stat_counters* forge_stat_open(const char* events, const forge_stat_options* options) {
  return or_null([&] {
    const forge_stat_options given = options != nullptr ? *options : forge_stat_options{};
    return new forge_stat_counters{Counters(or_empty(events), target_of(given),
                                            {.user_space_reads = given.no_user_space_reads == 0,
                                             .metrics = or_empty(given.metrics),
                                             .topdown_level = given.topdown_level})};
  });
}

void forge_stat_close(forge_stat_counters* counters) {
  const markers::CallerState caller;
  delete counters;
}

const char* forge_stat_error() { return last_error.data(); }

void forge_stat_start(forge_stat_counters* counters) { counters->counters.start(); }

void forge_stat_stop(forge_stat_counters* counters) {
  if (counters != nullptr) counters->counters.stop();
}

void forge_stat_reset(forge_stat_counters* counters) { counters->counters.reset(); }

void forge_stat_calibrate(forge_stat_counters* counters) {
  impl::Factory::calibrate(counters->counters, [counters] { make_empty_region(counters); });
}

const forge_stat_results* forge_stat_read(forge_stat_counters* counters) {
  counters->metrics_are_current = false;
  return reinterpret_cast<const forge_stat_results*>(&counters->counters.read());
}

const char* forge_stat_note(const forge_stat_counters* counters, size_t index) {
  const std::vector<std::string>& notes = counters->counters.notes();
  return index < notes.size() ? notes[index].c_str() : nullptr;
}

size_t forge_stat_event_count(const forge_stat_results* results) { return unwrap(results).size(); }

int forge_stat_value(const forge_stat_results* results, size_t event, uint64_t* value) {
  const Count* count = count_at(results, event);
  if (count != nullptr && count->value) [[likely]] {
    *value = *count->value;
    return FORGE_STAT_COUNTED;
  }
  return count != nullptr && count->status == Status::not_counted ? FORGE_STAT_NOT_COUNTED
                                                                  : FORGE_STAT_NOT_SUPPORTED;
}

double forge_stat_running_share(const forge_stat_results* results, size_t event) {
  const Count* count = count_at(results, event);
  return count != nullptr && count->value ? count->running_share() : kNoNumber;
}

double forge_stat_scale(const forge_stat_results* results, size_t event) {
  const Count* count = count_at(results, event);
  return count != nullptr ? count->scale : kNoNumber;
}

const char* forge_stat_unit(const forge_stat_results* results, size_t event) {
  return text_at(results, event, &Count::unit);
}

const char* forge_stat_name(const forge_stat_results* results, size_t event) {
  return text_at(results, event, &Count::name);
}

const char* forge_stat_reason(const forge_stat_results* results, size_t event) {
  return text_at(results, event, &Count::reason);
}

const forge_stat_metric* forge_stat_get_metric(forge_stat_counters* counters, size_t index) {
  return or_null([&]() -> const forge_stat_metric* {
    if (!counters->metrics_are_current) compute_metrics(*counters);
    return index < counters->plain_metrics.size() ? &counters->plain_metrics[index] : nullptr;
  });
}

const char* forge_stat_text(forge_stat_counters* counters) {
  return or_null([&] { return (counters->text = counters->results.to_string()).c_str(); });
}

const char* forge_stat_version() { return FORGE_STAT_VERSION; }
