// Times commands in turn, so that a change in the machine's speed falls on all of them alike.
// Prints a line for each: its median and its worst wall time in nanoseconds, how many processes it
// left behind, and its name.

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "base/write.hpp"

namespace forge_stat {
namespace {

constexpr const char* kUsage =
    "usage: interleave RUNS PAUSE_MS NAME COMMAND... [::: NAME COMMAND...]...";

struct Contestant {
  std::string name;
  std::string path;
  std::vector<char*> argv;
  std::vector<std::uint64_t> times;
  std::size_t orphans = 0;
};

// Done beforehand, so that a program late on PATH is not charged for the search.
std::string find_program(const std::string& name) {
  const char* folders = std::getenv("PATH");
  if (folders == nullptr || name.find('/') != std::string::npos) return name;
  for (const std::string_view folder : split(folders, ':')) {
    std::string path = fmt::format("{}/{}", folder, name);
    if (access(path.c_str(), X_OK) == 0) return path;
  }
  throw Error(fmt::format("'{}' is not on PATH", name));
}

std::vector<Contestant> parse_contestants(std::span<char*> words) {
  std::vector<Contestant> contestants;
  for (auto start = words.begin(); start != words.end();) {
    const auto end =
        std::find_if(start, words.end(), [](std::string_view word) { return word == ":::"; });
    if (end - start < 2) throw Error(kUsage);
    contestants.push_back(
        {.name = start[0], .path = find_program(start[1]), .argv = {start + 1, end}});
    contestants.back().argv.push_back(nullptr);
    start = end == words.end() ? end : end + 1;
  }
  return contestants;
}

std::uint64_t time_once(const Contestant& contestant) {
  posix_spawn_file_actions_t silence;
  posix_spawn_file_actions_init(&silence);
  posix_spawn_file_actions_addopen(&silence, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&silence, STDOUT_FILENO, STDERR_FILENO);

  pid_t child = 0;
  int status = 0;
  const std::uint64_t start = monotonic_ns();
  const int error = posix_spawn(&child, contestant.path.c_str(), &silence, nullptr,
                                contestant.argv.data(), environ);
  if (error == 0) waitpid(child, &status, 0);
  const std::uint64_t elapsed = monotonic_ns() - start;

  posix_spawn_file_actions_destroy(&silence);
  if (error != 0) throw system_error(contestant.path, error);
  if (status != 0)
    throw Error(fmt::format("'{}' failed, so its time means nothing", contestant.name));
  return elapsed;
}

// Waits for them, so that their work is not charged to the next contestant.
std::size_t reap_orphans() {
  std::size_t count = 0;
  while (waitpid(-1, nullptr, __WALL) > 0) ++count;
  return count;
}

std::uint64_t median(std::vector<std::uint64_t> times) {
  std::sort(times.begin(), times.end());
  return std::midpoint(times[(times.size() - 1) / 2], times[times.size() / 2]);
}

void race(std::span<char*> words) {
  if (words.size() < 4) throw Error(kUsage);
  const auto runs = parse_unsigned(words[0]);
  const auto pause_ms = parse_unsigned(words[1]);
  if (!runs || *runs == 0 || !pause_ms) throw Error(kUsage);
  std::vector<Contestant> contestants = parse_contestants(words.subspan(2));
  // Orphans become our children, where reap_orphans() finds them.
  if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) throw system_error("prctl", errno);

  // Shuffled, so that none always inherits the caches that one particular other has left.
  std::vector<Contestant*> order;
  for (Contestant& contestant : contestants) order.push_back(&contestant);
  std::minstd_rand random;
  for (std::uint64_t round = 0; round <= *runs; ++round) {
    std::shuffle(order.begin(), order.end(), random);
    for (Contestant* contestant : order) {
      if (*pause_ms > 0) sleep_ns(*pause_ms * kMillisecond);
      const std::uint64_t elapsed = time_once(*contestant);
      contestant->orphans += reap_orphans();
      if (round > 0) contestant->times.push_back(elapsed);  // The first round is a warm-up.
    }
  }
  for (const Contestant& each : contestants) {
    write_all(STDOUT_FILENO, fmt::format("{} {} {} {}\n", median(each.times),
                                         *std::max_element(each.times.begin(), each.times.end()),
                                         each.orphans, each.name));
  }
}

}  // namespace
}  // namespace forge_stat

int main(int argc, char** argv) {
  try {
    forge_stat::race(std::span(argv + 1, argc - 1));
  } catch (const forge_stat::Error& error) {
    std::fprintf(stderr, "interleave: %s\n", error.what());
    return 1;
  }
}
