#include "check/rule_support.hpp"

#include <array>
#include <cerrno>
#include <utility>

#include "base/error.hpp"
#include "base/format.hpp"

namespace forge_stat::check {
namespace {

constexpr std::size_t kMaxReadWords = 256;
constexpr std::size_t kHeaderWords = 3;

[[noreturn]] void abort_rule(std::string expected, ssize_t result) {
  throw RuleAborted{require(false, std::move(expected), result_text(result))};
}

}  // namespace

std::vector<Rule> all_rules() {
  std::vector<Rule> rules;
  for (const auto part : {opening_rules(), counting_rules(), child_rules(), hardware_rules()}) {
    rules.insert(rules.end(), part.begin(), part.end());
  }
  return rules;
}

RuleVerdict try_rule(const Rule& rule, kernel::Kernel& kernel, Harness& harness) {
  const CpuSet affinity = kernel.affinity();
  RuleVerdict verdict;
  try {
    verdict = rule.run(kernel, harness);
  } catch (const RuleAborted& aborted) {
    verdict = aborted.verdict;
  } catch (const Error& error) {
    verdict = {RuleOutcome::skip, "", error.what()};
  }
  kernel.set_affinity(affinity);
  return verdict;
}

void skip(std::string reason) { throw RuleAborted{{RuleOutcome::skip, "", std::move(reason)}}; }

RuleVerdict require(bool held, std::string expected, std::string seen) {
  return {held ? RuleOutcome::pass : RuleOutcome::fail, std::move(expected), std::move(seen)};
}

RuleVerdict observe(bool usual, std::string expected, std::string seen) {
  return {usual ? RuleOutcome::pass : RuleOutcome::differs, std::move(expected), std::move(seen)};
}

RuleVerdict require_errno(int expected, ssize_t result) {
  return require(result == -expected, errno_name(expected), result_text(result));
}

std::string result_text(ssize_t result) {
  return result < 0 ? errno_name(static_cast<int>(-result)) : "success";
}

std::string Reading::to_string() const {
  std::string text;
  for (const std::uint64_t value : counts) text += fmt::format("{}, ", value);
  return text + fmt::format("running {} of {} ns", running_ns, enabled_ns);
}

Events::~Events() {
  for (; !fds_.empty(); fds_.pop_back()) kernel_.close(fds_.back());
}

int Events::try_open(const perf_event_attr& attr, int group_fd, const kernel::Location& location) {
  const int fd = kernel_.open(attr, location, group_fd);
  if (fd >= 0) fds_.push_back(fd);
  if (kernel::is_permission_error(-fd) || fd == -ENOSYS || fd == -EMFILE) {
    skip(fmt::format("may not open {}: {}",
                     attr.exclude_kernel ? "an event" : "an event that counts the kernel",
                     errno_text(-fd)));
  }
  return fd;
}

int Events::open(const perf_event_attr& attr, int group_fd, const kernel::Location& location) {
  const int fd = try_open(attr, group_fd, location);
  if (fd < 0) abort_rule(fmt::format("event {:#x} of type {} opens", attr.config, attr.type), fd);
  return fd;
}

void Events::close(int fd) {
  std::erase(fds_, fd);
  kernel_.close(fd);
}

void Events::control(int fd, kernel::Control request) {
  if (const int result = kernel_.control(fd, request); result < 0) {
    abort_rule("an event can be enabled, disabled and reset", result);
  }
}

ssize_t Events::try_read(int fd) {
  std::array<std::uint64_t, kMaxReadWords> words{};
  return kernel_.read(fd, words);
}

std::vector<std::uint64_t> Events::read_words(int fd) {
  std::vector<std::uint64_t> words(kMaxReadWords);
  const ssize_t bytes = kernel_.read(fd, words);
  if (bytes < 0) abort_rule("a reading", bytes);
  words.resize(bytes / sizeof(std::uint64_t));
  if (words.size() < kHeaderWords) {
    throw RuleAborted{require(false, "a reading", fmt::format("{} bytes", bytes))};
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
    throw RuleAborted{require(false, "a count for each event",
                              fmt::format("{} events in {} words", words[0], words.size()))};
  }
  return {words[1], words[2], {words.begin() + kHeaderWords, words.end()}};
}

void move_to(kernel::Kernel& kernel, int cpu) {
  if (const int result = kernel.set_affinity(CpuSet({cpu})); result < 0) {
    skip(fmt::format("may not move to CPU {}: {}", cpu, errno_text(-result)));
  }
}

}  // namespace forge_stat::check
