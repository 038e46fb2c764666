#include "analysis/syscalls/syscall_analyser.hpp"

#include <algorithm>
#include <utility>

#include "analysis/field_reader.hpp"
#include "analysis/sched/sched_analyser.hpp"
#include "base/arithmetic.hpp"
#include "trace/byte_cursor.hpp"
#include "trace/mapping.hpp"

namespace forge_stat::analysis {
namespace {

constexpr std::string_view kRawEntry = "raw_syscalls:sys_enter";
constexpr std::string_view kRawExit = "raw_syscalls:sys_exit";

// The numbers of execve. That of a 32-bit program is the same on x86 and on arm.
constexpr std::int32_t kX8664Execve = 59;
constexpr std::int32_t kArm64Execve = 221;
constexpr std::int32_t kNarrowExecve = 11;

// The events of single calls are named after the kernel's functions, and a few of those differ.
std::string call_of_function(std::string_view function) {
  for (const std::string_view name : {"stat", "lstat", "fstat", "uname"}) {
    if (function.starts_with("new") && function.substr(3) == name) return std::string(name);
  }
  if (function == "sendfile64") return "sendfile";
  return std::string(function == "umount" ? "umount2" : function);
}

class SyscallsRequest final : public AnalyserRequest {
 public:
  [[nodiscard]] std::string_view name() const override { return "syscalls"; }
  [[nodiscard]] bool wanted() const override { return wanted_; }
  std::vector<Flag> flags() override {
    return {{name(), 0, "", "a table of system calls, with errors and times", set(wanted_), kOurs}};
  }
  [[nodiscard]] std::unique_ptr<Analyser> make(std::string_view,
                                               const Analysers& earlier) const override {
    for (const auto& analyser : earlier) {
      if (const auto* sched = dynamic_cast<const SchedAnalyser*>(analyser.get()))
        return std::make_unique<SyscallAnalyser>(sched);
    }
    return std::make_unique<SyscallAnalyser>();
  }

 private:
  bool wanted_ = false;
};

}  // namespace

std::unique_ptr<AnalyserRequest> syscalls_request() { return std::make_unique<SyscallsRequest>(); }

void SyscallAnalyser::add_needed_events(NeededEvents& events) const {
  events.on_target.insert(events.on_target.end(), {std::string(kRawEntry), std::string(kRawExit)});
}

bool SyscallAnalyser::declare(const trace::EventType& event) {
  static constexpr std::pair<std::string_view, Meaning> kPrefixes[] = {
      {"syscalls:sys_enter_", Meaning::entry},   {"syscalls:sys_exit_", Meaning::exit},
      {"syscall_entry_", Meaning::entry},        {"syscall_exit_", Meaning::exit},
      {"compat_syscall_entry_", Meaning::entry}, {"compat_syscall_exit_", Meaning::exit}};
  known_.resize(std::max(known_.size(), event.index + 1));
  Known known{.id = event.field("id"), .result = event.field("ret")};
  if (event.is(kRawEntry) || event.is(kRawExit)) {
    known.meaning = event.is(kRawEntry) ? Meaning::entry : Meaning::exit;
    known.arguments = event.field("args");
    // An event that is sampled twice is taken once.
    if (std::exchange(event.is(kRawEntry) ? has_raw_entry_ : has_raw_exit_, true)) return false;
    // Text declares late, so it may have shown this very call under its name already.
    for (auto& [key, thread] : threads_) {
      if (thread.call.table == CallId::Table::named) thread.followed = thread.in_call = false;
    }
  }
  for (const auto& [prefix, meaning] : kPrefixes) {
    if (!event.name.starts_with(prefix)) continue;
    const std::string_view rest = std::string_view(event.name).substr(prefix.size());
    const std::string name = call_of_function(rest.substr(0, rest.find(':')));
    auto listed = std::ranges::find(event_names_, name);
    if (listed == event_names_.end()) listed = event_names_.insert(listed, name);
    known.meaning = meaning;
    known.named = {CallId::Table::named, static_cast<std::int32_t>(listed - event_names_.begin())};
    if (meaning == Meaning::exit) named_exits_.insert(known.named.number);
    const bool repeated = std::ranges::any_of(known_, [&](const Known& other) {
      return other.meaning == known.meaning && other.named == known.named;
    });
    // LTTng has a second event for 32-bit programs, and gives us each event once.
    if (repeated && prefix.starts_with("syscalls:")) return false;
  }
  known_[event.index] = known;
  return known.meaning != Meaning::none;
}

void SyscallAnalyser::take(const trace::Record& record) {
  if (record.kind != trace::Record::Kind::sample) return take_other(record);
  if (record.time_ns != 0) {
    first_ns_ = std::min(first_ns_, record.time_ns);
    last_ns_ = std::max(last_ns_, record.time_ns);
  }
  const Known& known = known_[record.event->index];
  if (known.meaning == Meaning::none) return;
  if (known.named.table == CallId::Table::named && has_raw_entry_) return;
  skips_hits_ = skips_hits_ || record.period > 1U;
  Thread* thread = thread_of(record);
  const CallId call = call_in(known, record);
  const std::optional<std::uint64_t> result = number_in(record, known.result);
  if (thread == nullptr || call.table == CallId::Table::none ||
      (known.meaning == Meaning::exit && !result)) {
    ++unusable_;
  } else if (known.meaning == Meaning::entry) {
    take_entry(known, record, *thread, call);
  } else {
    take_exit(record, *thread, call, static_cast<std::int64_t>(*result));
  }
}

SyscallAnalyser::Thread& SyscallAnalyser::thread_with(std::int32_t key) {
  const auto [entry, is_new] = threads_.try_emplace(key);
  if (is_new) entry->second.serial = ++serials_;
  if (key > 0) entry->second.name.tid = key;
  return entry->second;
}

SyscallAnalyser::Thread* SyscallAnalyser::thread_of(const trace::Record& sample) {
  constexpr std::size_t kCommonPid = 4;  // Its offset in every tracepoint's bytes.
  const std::int32_t kernel_tid = sample.payload.size() >= kCommonPid + sizeof(std::int32_t)
                                      ? trace::load_bytes<std::int32_t>(&sample.payload[kCommonPid])
                                      : sample.tid;
  if (sample.tid <= 0 && kernel_tid <= 0) return nullptr;
  Thread& thread = thread_with(sample.tid > 0 ? sample.tid : -kernel_tid);
  thread.kernel_tid = kernel_tid;
  if (sample.tid > 0) thread.name.pid = sample.pid > 0 ? sample.pid : sample.tid;
  if (!sample.comm.empty() && sample.comm != thread.name.comm) thread.name.comm = sample.comm;
  return &thread;
}

// A program may pass any number, and each takes memory, so only so many odd ones are told apart.
CallId SyscallAnalyser::call_in(const Known& known, const trace::Record& sample) {
  constexpr std::uint32_t kUsualNumbers = 1024;
  if (known.named.table == CallId::Table::named) return known.named;
  const std::optional<std::uint64_t> id = number_in(sample, known.id);
  if (!id) return {};
  const auto number = static_cast<std::int32_t>(*id);
  const bool odd = static_cast<std::uint32_t>(number) >= kUsualNumbers;
  if (odd && odd_numbers_.size() < kUsualNumbers) odd_numbers_.insert(number);
  return {CallId::Table::unsettled, !odd || odd_numbers_.contains(number) ? number : -1};
}

void SyscallAnalyser::take_entry(const Known& known, const trace::Record& sample, Thread& thread,
                                 CallId call) {
  constexpr std::size_t kArgumentBytes = 6 * sizeof(std::uint64_t);
  trace::ByteCursor arguments(value_in(sample, known.arguments).text);
  for (const bool wide = arguments.rest().size() == kArgumentBytes;
       wide && !arguments.rest().empty();) {
    const std::uint64_t value = arguments.u64();
    thread.size.see_argument(value);
    votes_.see_argument(value);
  }
  // Between the events of a few chosen calls lie others, of which the trace shows nothing.
  const bool sees_all = call.table != CallId::Table::named;
  book_sleep(thread, sees_all && !thread.in_call ? CallId() : kUnseenCall);
  if (thread.in_call) book(thread, {Step::Kind::unreturned, thread.call});
  if (sees_all) book_gap(thread, sample.time_ns);
  thread.followed = thread.in_call = true;
  thread.call = call;
  thread.since_ns = sample.time_ns;
}

void SyscallAnalyser::book_gap(Thread& thread, std::uint64_t until_ns) {
  const bool sees_all = has_raw_entry_ && thread.call.table != CallId::Table::named;
  if (sees_all && thread.followed && !thread.in_call && until_ns > thread.since_ns)
    book(thread, {Step::Kind::gap, thread.call, thread.since_ns, until_ns - thread.since_ns});
}

// A thread's first return has no entry: it is a new task's, or the call began before the window.
void SyscallAnalyser::take_exit(const trace::Record& sample, Thread& thread, CallId call,
                                std::int64_t result) {
  const bool raw = call.table != CallId::Table::named;
  // On x86, an exec returns with the number that execve has for the new program.
  const bool renumbered = raw && result == 0 &&
                          (call.number == kX8664Execve || call.number == kNarrowExecve) &&
                          (thread.in_call ? thread.call.number != call.number : thread.in_exec);
  const bool is_own = thread.call.number == call.number || renumbered || thread.in_exec ||
                      (raw && call.number == -1);  // As sigreturn does.
  const bool paired = thread.in_call && is_own && sample.time_ns >= thread.since_ns;
  if (paired) {
    call = thread.call;
    book(thread,
         {Step::Kind::call, call, thread.since_ns, sample.time_ns - thread.since_ns, result});
  } else if (thread.followed) {
    if (thread.in_call) book(thread, {Step::Kind::unreturned, thread.call});
    for (SyscallBooks& books : books_) books.add_unpaired();
  }
  // To the scheduler a new task is asleep until it is first woken, but it has made no call.
  book_sleep(thread, thread.followed || result != 0 ? std::optional(call) : std::nullopt);
  thread.followed = true;
  thread.in_call = false;
  thread.call = call;
  thread.since_ns = sample.time_ns;

  const bool surely_exec = std::exchange(thread.in_exec, false);
  if (!raw || result != 0) return;
  const std::int32_t returned_as = call_in(known_[sample.event->index], sample).number;
  if (renumbered || (surely_exec && returned_as == kX8664Execve)) {
    // Without an exec record, what is held back is still the old program's.
    if (!surely_exec) book_held(thread);
    thread.size.is(returned_as == kNarrowExecve);
  } else if (!surely_exec && returned_as == (thread.size.narrow() ? kNarrowExecve : kArm64Execve)) {
    book_held(thread);
    thread.size.after_what_may_be_exec();
  }
}

void SyscallAnalyser::take_other(const trace::Record& record) {
  using Kind = trace::Record::Kind;
  if (record.kind == Kind::lost || record.kind == Kind::resumed) return lose_track();
  if (record.tid <= 0) return;
  if (record.kind == Kind::exit) {
    // A task that a signal ends makes no last call.
    if (threads_.contains(record.tid)) book_gap(threads_.at(record.tid), record.time_ns);
    end_thread(record.tid);
  } else if (record.kind == Kind::comm) {
    if (record.exec) take_exec(record);
    thread_with(record.tid).name.comm = record.comm;
  } else if (record.kind == Kind::fork && (record.time_ns != 0 || !threads_.contains(record.tid))) {
    end_thread(record.tid);
    const auto parent = threads_.find(record.parent_tid);
    if (parent == threads_.end()) return;
    const Thread& from = parent->second;
    Thread& child = thread_with(record.tid);
    child.name.comm = from.name.comm;
    if (record.time_ns != 0) child.size = from.size;
  }
}

void SyscallAnalyser::take_exec(const trace::Record& record) {
  // A thread other than the first ends all the others when it execs, and takes the first one's id.
  if (!threads_.contains(record.tid)) {
    const auto other = std::ranges::find_if(threads_, [&](const auto& entry) {
      return entry.second.name.pid == record.tid && entry.second.in_call;
    });
    if (other != threads_.end()) {
      auto node = threads_.extract(other);
      node.key() = record.tid;
      threads_.insert(std::move(node));
    }
  }
  Thread& thread = thread_with(record.tid);
  book_held(thread);
  thread.call = settled(thread, thread.call);
  thread.size.after_exec();
  thread.in_exec = true;
}

void SyscallAnalyser::end_thread(std::int32_t key) {
  const auto found = threads_.find(key);
  if (found == threads_.end()) return;
  Thread& thread = found->second;
  if (thread.in_call) {
    book_sleep(thread, thread.call);
    book(thread, {Step::Kind::unreturned, thread.call});
  }
  book_held(thread);
  for (SyscallBooks& books : books_) books.end_thread(thread.serial, thread.name);
  threads_.erase(found);
}

// A return that was missed could pair an entry with the return of a later call.
void SyscallAnalyser::lose_track() {
  for (auto& [key, thread] : threads_) {
    if (thread.in_call) book(thread, {Step::Kind::unreturned, thread.call});
    thread.followed = thread.in_call = thread.in_exec = false;
  }
}

void SyscallAnalyser::book_sleep(Thread& thread, std::optional<CallId> call,
                                 std::uint64_t asleep_until) {
  const SchedTask* task =
      sched_ != nullptr ? sched_->model().live_task(thread.kernel_tid) : nullptr;
  if (task == nullptr) return;
  const auto gain = [](std::uint64_t& booked, std::uint64_t total) {
    return minus_or_zero(total, std::exchange(booked, total));
  };
  const SchedTimes times = sched_->model().times_until(*task, asleep_until);
  const std::uint64_t sleep_ns = gain(thread.sleep_ns, times.sleep_ns);
  const std::uint64_t blocked_ns = gain(thread.blocked_ns, times.blocked_ns);
  if (call && (sleep_ns > 0 || blocked_ns > 0))
    book(thread, {Step::Kind::sleep, *call, 0, sleep_ns, 0, blocked_ns});
}

void SyscallAnalyser::book(Thread& thread, const Step& step) {
  constexpr std::size_t kMostHeld = 128;
  const bool in_doubt = step.call.table == CallId::Table::unsettled && !thread.size.known();
  if (!in_doubt) return book_now(thread, step);
  thread.held.push_back(step);
  if (thread.held.size() == kMostHeld) book_held(thread);
}

void SyscallAnalyser::book_held(Thread& thread) {
  if (thread.held.empty()) return;
  thread.size.settle();
  for (const Step& step : std::exchange(thread.held, {})) book_now(thread, step);
}

CallId SyscallAnalyser::settled(const Thread& thread, CallId call) {
  if (call.table != CallId::Table::unsettled) return call;
  return {thread.size.narrow() ? CallId::Table::narrow : CallId::Table::wide, call.number};
}

void SyscallAnalyser::book_now(Thread& thread, Step step) {
  constexpr std::int64_t kMostErrno = 4095;
  const bool is_call = step.kind == Step::Kind::call || step.kind == Step::Kind::unreturned;
  if (is_call && step.call.table == CallId::Table::unsettled && thread.size.guessed()) ++guessed_;
  step.call = settled(thread, step.call);
  if (step.call.table == CallId::Table::narrow)
    step.result = static_cast<std::int32_t>(step.result);
  const bool failed = step.result < 0 && step.result >= -kMostErrno;
  for (SyscallBooks& books : books_) {
    if (step.kind == Step::Kind::call) {
      books.add_call(step.call, thread.name, step.at_ns, step.ns,
                     failed ? static_cast<int>(-step.result) : 0);
    } else if (step.kind == Step::Kind::unreturned) {
      books.add_unreturned(step.call);
    } else if (step.kind == Step::Kind::gap) {
      books.add_gap(step.call, thread.name, step.at_ns, step.ns);
    } else {
      books.add_sleep(thread.serial, thread.name, step.call, step.ns, step.blocked_ns);
    }
  }
}

}  // namespace forge_stat::analysis
