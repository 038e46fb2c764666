// What a real kernel does too seldom for a test to count on.

#include "session/instruments/counting/task_ledger.hpp"

#include <gtest/gtest.h>

namespace forge_stat::session {
namespace {

using Kind = TaskRecord::Kind;
using RawById = std::map<std::string, std::uint64_t>;

// The command is process 1, and each task reports its count on two CPUs.
class Ledger : public testing::Test {
 protected:
  Ledger() { exec(1, "make"); }

  void take(TaskRecord record) {
    record.time_ns = ++now;
    ledger.take(record);
  }
  void fork(pid_t parent, pid_t pid, pid_t tid) {
    take({.kind = Kind::fork, .pid = pid, .tid = tid, .parent = parent});
  }
  void exec(pid_t pid, const char* name) {
    take({.kind = Kind::exec, .pid = pid, .tid = pid, .text = name});
  }
  void report(pid_t tid, std::uint64_t raw, int cpus = 2) {
    take({.kind = Kind::exit, .tid = tid});
    for (; cpus > 0; --cpus) take({.kind = Kind::count, .tid = tid, .count = {raw / 2, 1}});
  }

  RawById finish() {
    report(1, 0, 0);
    ledger.mark_gone([](pid_t) { return true; });
    shares = ledger.finish([](std::uint64_t) { return 0; });
    RawById found;
    for (const auto& [id, share] : shares.by_id) found[id] = share.counts[0].raw;
    return found;
  }

  TaskLedger ledger{{.by = Aggregation::comm, .first = 1, .records_per_task = 2}};
  TaskShares shares;
  std::uint64_t now = 0;
};

TEST_F(Ledger, AnIdThatIsUsedAgainIsAnotherProcess) {
  for (const char* name : {"cc", "ld"}) {
    fork(1, 2, 2);
    exec(2, name);
    report(2, 10);
  }
  EXPECT_EQ(finish(), (RawById{{"make", 0}, {"cc", 10}, {"ld", 10}}));
  EXPECT_FALSE(shares.lost);
}

TEST_F(Ledger, AThreadThatExecsTakesOverItsProcess) {
  fork(1, 2, 2);
  fork(2, 2, 3);
  report(2, 10);
  exec(2, "heir");
  report(2, 20);
  EXPECT_EQ(finish(), (RawById{{"make", 0}, {"heir", 30}}));
  EXPECT_FALSE(shares.lost);
}

TEST_F(Ledger, AProcessThatLacksACountHasNoShare) {
  fork(1, 2, 2);
  exec(2, "cc");
  report(2, 10, 1);
  EXPECT_EQ(finish(), (RawById{{"make", 0}}));
  EXPECT_TRUE(shares.lost);
}

TEST_F(Ledger, NoNameIsTrustedAcrossAGap) {
  for (const pid_t pid : {2, 3}) {
    fork(1, pid, pid);
    exec(pid, pid == 2 ? "before" : "across");
  }
  report(2, 10);
  take({.kind = Kind::gap, .until_ns = now + 1});
  report(3, 20);
  fork(1, 4, 4);
  exec(4, "after");
  report(4, 30);
  EXPECT_EQ(finish(), (RawById{{"before", 10}, {"after", 30}}));
  EXPECT_TRUE(shares.lost);
}

}  // namespace
}  // namespace forge_stat::session
