#pragma once

#include <set>
#include <unordered_map>
#include <vector>

#include "analysis/analyser.hpp"
#include "analysis/syscalls/syscall_books.hpp"
#include "analysis/syscalls/word_size.hpp"

namespace forge_stat::analysis {

class SchedAnalyser;

// Pairs each thread's entries into system calls with their returns.
class SyscallAnalyser final : public Analyser {
 public:
  // With `sched`, which must take each record first, it also says where the threads slept.
  explicit SyscallAnalyser(const SchedAnalyser* sched = nullptr) : sched_(sched) {}

  [[nodiscard]] bool needs_order() const override { return true; }
  bool declare(const trace::EventType& event) override;
  void take(const trace::Record& record) override;

  void add_needed_events(NeededEvents& events) const override;
  void expect_intervals() override { books_.resize(2); }
  std::string interval(const TraceInterval& interval) override;
  SectionPtr finish(const TraceEnd& end) override;
  [[nodiscard]] SectionPtr appendix() const override { return details_; }
  [[nodiscard]] bool shows_pids() const override { return true; }

  // Call it once, at the end. Nothing, with a diagnostic, if the trace has no system calls.
  std::optional<SyscallReport> report(const trace::TraceFacts& facts, const Focus& focus,
                                      Diagnostics& diagnostics);

 private:
  enum class Meaning : std::uint8_t { none, entry, exit };

  // Stands for the calls that the trace may not show.
  static constexpr CallId kUnseenCall{CallId::Table::named, -1};

  struct Known {
    Meaning meaning = Meaning::none;
    CallId named;  // For an event of one call.
    const trace::Field* id = nullptr;
    const trace::Field* arguments = nullptr;
    const trace::Field* result = nullptr;
  };

  // Something that a thread did, which is held back while its word size is in doubt.
  struct Step {
    enum class Kind : std::uint8_t { call, unreturned, gap, sleep };
    Kind kind = Kind::call;
    CallId call;
    std::uint64_t at_ns = 0;
    std::uint64_t ns = 0;
    std::int64_t result = 0;
    std::uint64_t blocked_ns = 0;  // For a sleep, whose `ns` is the time asleep.
  };

  struct Thread {
    std::uint64_t serial = 0;
    report::TaskName name;
    std::int32_t kernel_tid = 0;
    WordSize size;
    std::vector<Step> held;
    bool followed = false;  // `call` is the last one that it made, and nothing was missed since.
    bool in_call = false;
    bool in_exec = false;
    CallId call;
    std::uint64_t since_ns = 0;  // Its entry or its return.
    std::uint64_t sleep_ns = 0;  // The scheduler's totals, as far as they have been booked here.
    std::uint64_t blocked_ns = 0;
  };

  Thread& thread_with(std::int32_t key);
  Thread* thread_of(const trace::Record& sample);
  CallId call_in(const Known& known, const trace::Record& sample);
  void take_entry(const Known& known, const trace::Record& sample, Thread& thread, CallId call);
  void take_exit(const trace::Record& sample, Thread& thread, CallId call, std::int64_t result);
  void take_other(const trace::Record& record);
  void take_exec(const trace::Record& record);
  void end_thread(std::int32_t key);
  void lose_track();

  void book(Thread& thread, const Step& step);
  void book_now(Thread& thread, Step step);
  void book_gap(Thread& thread, std::uint64_t until_ns);
  void book_held(Thread& thread);
  // A sleep that has not ended is booked too, up to `asleep_until`. Without a call, none is.
  void book_sleep(Thread& thread, std::optional<CallId> call, std::uint64_t asleep_until = 0);
  static CallId settled(const Thread& thread, CallId call);

  [[nodiscard]] Architecture architecture(const trace::TraceFacts& facts) const;
  [[nodiscard]] std::optional<std::string> why_not_sampled(const trace::TraceFacts& facts) const;
  SyscallReport report_so_far(const SyscallBooks& books, const trace::TraceFacts& facts,
                              const Focus& focus);
  void diagnose(const SyscallReport& report, const trace::TraceFacts& facts,
                Diagnostics& diagnostics) const;

  const SchedAnalyser* sched_;
  std::vector<Known> known_;              // By EventType::index.
  std::vector<std::string> event_names_;  // By the number of a named call.
  std::set<std::int32_t> named_exits_;
  std::set<std::int32_t> odd_numbers_;
  bool has_raw_entry_ = false;
  bool has_raw_exit_ = false;
  // By id. A task outside our pid namespace has none, and goes by the negative of the kernel's.
  std::unordered_map<std::int32_t, Thread> threads_;
  std::uint64_t serials_ = 0;
  std::vector<SyscallBooks> books_{1};  // The whole run's, and under -I this interval's.
  ArchitectureVotes votes_;
  std::uint64_t first_ns_ = UINT64_MAX;
  std::uint64_t last_ns_ = 0;
  std::uint64_t reported_until_ns_ = 0;
  std::uint64_t reported_lost_ = 0;
  std::uint64_t guessed_ = 0;
  std::uint64_t unusable_ = 0;
  bool skips_hits_ = false;
  SectionPtr details_;
};

}  // namespace forge_stat::analysis
