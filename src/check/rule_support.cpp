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

[[noreturn]] void fail(std::string expected, std::string seen) {
  throw RuleAborted{require(false, std::move(expected), std::move(seen))};
}

}  // namespace

std::vector<Rule> all_rules() {
  std::vector<Rule> rules;
  for (const auto part :
       {opening_rules(), counting_rules(), child_rules(), hardware_rules(), vendor_rules()}) {
    rules.insert(rules.end(), part.begin(), part.end());
  }
  return rules;
}

RuleVerdict try_rule(const Rule& rule, kernel::Kernel& kernel, Harness& harness) {
  const CpuSet affinity = kernel.affinity();
  RuleVerdict verdict;
  try {
    RuleContext context(kernel, harness);
    verdict = rule.run(context);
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

RuleContext::~RuleContext() {
  for (; !fds_.empty(); fds_.pop_back()) kernel.close(fds_.back());
}

int RuleContext::try_open(const perf_event_attr& attr, int group_fd, kernel::Location location) {
  int fd = kernel.open(attr, location, group_fd);
  if (fd == -EOPNOTSUPP && attr.exclude_guest == 0) {
    // Apple's PMUs cannot count a virtual machine, and insist on being told not to.
    perf_event_attr host_only = attr;
    host_only.exclude_guest = 1;
    fd = kernel.open(host_only, location, group_fd);
  }
  if (fd >= 0) fds_.push_back(fd);
  if (kernel::is_permission_error(-fd) || fd == -ENOSYS || fd == -EMFILE) {
    skip(fmt::format("may not open {}: {}",
                     attr.exclude_kernel ? "an event" : "an event that counts the kernel",
                     errno_text(-fd)));
  }
  return fd;
}

int RuleContext::open(const perf_event_attr& attr, int group_fd, kernel::Location location) {
  const int fd = try_open(attr, group_fd, location);
  if (fd >= 0) return fd;
  fail(fmt::format("event {:#x} of type {} opens", attr.config, attr.type), result_text(fd));
}

void RuleContext::close(int fd) {
  std::erase(fds_, fd);
  kernel.close(fd);
}

void RuleContext::control(int fd, kernel::Control request) {
  const int result = kernel.control(fd, request);
  if (result < 0) fail("an event can be enabled, disabled and reset", result_text(result));
}

ssize_t RuleContext::try_read(int fd) {
  std::array<std::uint64_t, kMaxReadWords> words{};
  return kernel.read(fd, words);
}

std::vector<std::uint64_t> RuleContext::read_words(int fd) {
  std::vector<std::uint64_t> words(kMaxReadWords);
  const ssize_t bytes = kernel.read(fd, words);
  if (bytes < 0) fail("a reading", result_text(bytes));
  words.resize(bytes / sizeof(std::uint64_t));
  if (words.size() < kHeaderWords) fail("a reading", fmt::format("{} bytes", bytes));
  return words;
}

Reading RuleContext::read(int fd) {
  const std::vector<std::uint64_t> words = read_words(fd);
  return {words[1], words[2], {words[0]}};
}

Reading RuleContext::read_group(int fd, bool may_be_padded) {
  std::vector<std::uint64_t> words = read_words(fd);
  if (may_be_padded && words[0] < words.size() - kHeaderWords)
    words.resize(kHeaderWords + words[0]);
  if (words[0] == 0 || words[0] != words.size() - kHeaderWords) {
    fail("a count for each event", fmt::format("{} events in {} words", words[0], words.size()));
  }
  return {words[1], words[2], {words.begin() + kHeaderWords, words.end()}};
}

void RuleContext::move_to(int cpu) {
  const int result = kernel.set_affinity(CpuSet({cpu}));
  if (result < 0) skip(fmt::format("may not move to CPU {}: {}", cpu, errno_text(-result)));
}

}  // namespace forge_stat::check
