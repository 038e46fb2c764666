#include "check/trial.hpp"

#include <array>
#include <cerrno>
#include <utility>

#include "base/error.hpp"
#include "base/format.hpp"

namespace forge_stat::impl::check {
namespace {

constexpr std::size_t kMaxReadWords = 256;
constexpr std::size_t kHeaderWords = 3;

[[noreturn]] void give_up(std::string expected, ssize_t result) {
  throw Abandoned{require(false, std::move(expected), result_text(result))};
}

Verdict run_trial(const Rule& rule, Kernel& kernel, Stage& stage) {
  try {
    return rule.trial(kernel, stage);
  } catch (const Abandoned& abandoned) {
    return abandoned.verdict;
  } catch (const Error& error) {
    return {Outcome::skip, "", error.what()};
  }
}

}  // namespace

std::string_view to_string(Outcome outcome) {
  constexpr std::array<std::string_view, 4> names{"pass", "fail", "skip", "differs"};
  return names.at(static_cast<std::size_t>(outcome));
}

std::vector<Rule> all_rules() {
  std::vector<Rule> rules;
  for (const auto part : {opening_rules(), counting_rules(), child_rules(), hardware_rules()}) {
    rules.insert(rules.end(), part.begin(), part.end());
  }
  return rules;
}

Verdict try_rule(const Rule& rule, Kernel& kernel, Stage& stage) {
  const CpuSet affinity = kernel.affinity();
  Verdict verdict = run_trial(rule, kernel, stage);
  kernel.set_affinity(affinity);
  return verdict;
}

void skip(std::string reason) { throw Abandoned{{Outcome::skip, "", std::move(reason)}}; }

Verdict require(bool held, std::string expected, std::string seen) {
  return {held ? Outcome::pass : Outcome::fail, std::move(expected), std::move(seen)};
}

Verdict observe(bool usual, std::string expected, std::string seen) {
  return {usual ? Outcome::pass : Outcome::differs, std::move(expected), std::move(seen)};
}

Verdict require_errno(int expected, ssize_t result) {
  return require(result == -expected, errno_name(expected), result_text(result));
}

std::string result_text(ssize_t result) {
  return result < 0 ? errno_name(static_cast<int>(-result)) : "success";
}

perf_event_attr user_event(std::uint32_t type, std::uint64_t config) {
  perf_event_attr attr = user_mode_attr(type, config);
  attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  return attr;
}

perf_event_attr faults() { return user_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS); }
perf_event_attr task_clock() { return user_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK); }

perf_event_attr disabled(perf_event_attr attr) {
  attr.disabled = 1;
  return attr;
}

perf_event_attr inherited(perf_event_attr attr) {
  attr.inherit = 1;
  return attr;
}

perf_event_attr pinned(perf_event_attr attr) {
  attr.pinned = 1;
  return attr;
}

perf_event_attr at_exec(perf_event_attr attr) {
  attr.enable_on_exec = 1;
  return disabled(attr);
}

perf_event_attr with_kernel(perf_event_attr attr) {
  attr.exclude_kernel = 0;
  attr.exclude_hv = 0;
  return attr;
}

perf_event_attr read_as_group(perf_event_attr attr) {
  attr.read_format |= PERF_FORMAT_GROUP;
  return attr;
}

std::string Reading::to_string() const {
  std::string text;
  for (const std::uint64_t value : counts) text += fmt::format("{}, ", value);
  return text + fmt::format("running {} of {} ns", running_ns, enabled_ns);
}

Events::~Events() {
  for (; !fds_.empty(); fds_.pop_back()) kernel_.close(fds_.back());
}

int Events::try_open(const perf_event_attr& attr, int group_fd, const Site& site) {
  const int fd = kernel_.open(attr, site, group_fd);
  if (fd >= 0) fds_.push_back(fd);
  if (fd == -EACCES || fd == -EPERM || fd == -ENOSYS || fd == -EMFILE) {
    skip(fmt::format("may not open {}: {}",
                     attr.exclude_kernel ? "an event" : "an event that counts the kernel",
                     errno_text(-fd)));
  }
  return fd;
}

int Events::open(const perf_event_attr& attr, int group_fd, const Site& site) {
  const int fd = try_open(attr, group_fd, site);
  if (fd < 0) give_up(fmt::format("event {:#x} of type {} opens", attr.config, attr.type), fd);
  return fd;
}

void Events::close(int fd) {
  std::erase(fds_, fd);
  kernel_.close(fd);
}

void Events::control(int fd, Control request) {
  if (const int result = kernel_.control(fd, request); result < 0) {
    give_up("an event can be enabled, disabled and reset", result);
  }
}

ssize_t Events::try_read(int fd) {
  std::array<std::uint64_t, kMaxReadWords> words{};
  return kernel_.read(fd, words);
}

std::vector<std::uint64_t> Events::read_words(int fd) {
  std::vector<std::uint64_t> words(kMaxReadWords);
  const ssize_t bytes = kernel_.read(fd, words);
  if (bytes < 0) give_up("a reading", bytes);
  words.resize(bytes / sizeof(std::uint64_t));
  if (words.size() < kHeaderWords) {
    throw Abandoned{require(false, "a reading", fmt::format("{} bytes", bytes))};
  }
  return words;
}

Reading Events::read(int fd) {
  const std::vector<std::uint64_t> words = read_words(fd);
  return {words[1], words[2], {words[0]}};
}

Reading Events::read_group(int fd) {
  const std::vector<std::uint64_t> words = read_words(fd);
  if (words[0] == 0 || words[0] != words.size() - kHeaderWords) {
    throw Abandoned{require(false, "a count for each event",
                            fmt::format("{} events in {} words", words[0], words.size()))};
  }
  return {words[1], words[2], {words.begin() + kHeaderWords, words.end()}};
}

void move_to(Kernel& kernel, int cpu) {
  if (const int result = kernel.set_affinity(CpuSet({cpu})); result < 0) {
    skip(fmt::format("may not move to CPU {}: {}", cpu, errno_text(-result)));
  }
}

}  // namespace forge_stat::impl::check
