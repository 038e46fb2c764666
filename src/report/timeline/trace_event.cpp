#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>
#include <utility>

#include "base/escape.hpp"
#include "base/format.hpp"
#include "report/timeline/trace_event_tracks.hpp"

namespace forge_stat::report {
namespace {

// Some members of a JSON object. A timeline has millions, so this avoids format strings.
class EventText {
 public:
  struct Micros {
    std::uint64_t ns;
  };

  template <typename... Parts>
  void start(const Parts&... parts) {
    size_ = 0;
    add(parts...);
  }

  template <typename... Parts>
  void add(const Parts&... parts) {
    (put(parts), ...);
  }

  [[nodiscard]] std::string_view view() const { return {bytes_.data(), size_}; }

 private:
  char* room_for(std::size_t size) {
    if (size_ + size > bytes_.size()) bytes_.resize(2 * (size_ + size));
    return bytes_.data() + size_;
  }

  void put(std::string_view text) {
    std::copy(text.begin(), text.end(), room_for(text.size()));
    size_ += text.size();
  }

  template <typename Integer>
    requires std::is_integral_v<Integer>
  void put(Integer number) {
    constexpr std::size_t kMostDigits = 20;
    char* at = room_for(kMostDigits);
    size_ += std::to_chars(at, at + kMostDigits, number).ptr - at;
  }

  void put(Micros time) {
    put(time.ns / 1000);
    const std::size_t point = size_;
    put(1000 + time.ns % 1000);
    bytes_[point] = '.';
  }

  std::string bytes_;
  std::size_t size_ = 0;
};

// Numbers names in the order first seen.
struct TrackNames {
  std::vector<std::string> names;
  std::map<std::string, std::uint32_t> numbers;

  std::uint32_t number_of(const std::string& name) {
    const auto [entry, is_new] = numbers.try_emplace(name, names.size());
    if (is_new) names.push_back(name);
    return entry->second;
  }
};

class TraceEventWriter final : public TimelineWriter {
 public:
  TraceEventWriter(ByteOutput output, std::uint64_t long_wait_ns)
      : output_(std::move(output)), long_wait_ns_(long_wait_ns) {}

  void task_slice(const TaskSlice& slice) override {
    begin_slice("sched", slice.from_ns, slice.to_ns);
    if (slice.state == State::unknown) {
      text_.add(R"(,"name":"Unknown","args":{})");
    } else {
      text_.add(slice.state == State::running ? R"(,"name":"Running")" : R"(,"name":"Waiting")");
      add_arguments(slice);
    }
    state_of(slice.task).stays.clear();
    emit({Kind::task, slice.task});
    if (slice.state == State::waiting && slice.to_ns - slice.from_ns >= long_wait_ns_) {
      begin_slice("long_wait", slice.from_ns, slice.to_ns);
      emit({Kind::long_waits, free_lane(slice)}, slice.task);
    }
    follow_wakeup(slice);
  }

  void cpu_slice(int cpu, State state, TaskIndex task, std::uint64_t from_ns,
                 std::uint64_t to_ns) override {
    begin_slice("cpu", from_ns, to_ns);
    if (state == State::idle) text_.add(R"(,"name":"Idle","args":{})");
    if (state == State::unknown) text_.add(R"(,"name":"Unknown","args":{})");
    emit({state == State::idle ? Kind::idle : Kind::cpu, static_cast<std::uint32_t>(cpu)}, task);
    settle_loads(cpu, state != State::unknown, from_ns, to_ns);
  }

  void queue_slice(int cpu, TaskIndex task, std::uint64_t from_ns, std::uint64_t to_ns) override {
    std::vector<Stay>& stays = state_of(task).stays;
    auto stay = std::ranges::find(stays, cpu, &Stay::cpu);
    if (stay == stays.end()) stay = stays.insert(stay, {cpu});
    stay->ns += to_ns - from_ns;
  }

  void queue_event(const QueueEvent& event) override {
    Loads& loads = loads_[event.cpu];
    if (!loads.pending.empty() && loads.pending.back().first == event.time_ns) {
      loads.pending.pop_back();
    }
    loads.pending.emplace_back(event.time_ns, event.load);
    loads.latest = event.load;
  }

  void wakeup(std::uint64_t time_ns, TaskIndex waker, TaskIndex woken) override {
    std::optional<Point>& latest = state_of(woken).wakeups.latest;
    latest.reset();
    if (waker != kNoTask && waker != woken) latest = Point{{Kind::task, waker}, time_ns};
  }

  void life_event(std::uint64_t time_ns, TaskIndex task, Life life) override {
    constexpr std::array kNames{R"("fork")", R"("spawn")", R"("exit")"};
    begin_mark("sched", kNames.at(static_cast<std::size_t>(life)), time_ns);
    text_.add("}");
    emit({Kind::task, task});
  }

  void rename(std::uint64_t time_ns, TaskIndex task, std::string_view before,
              std::string_view after) override {
    if (const auto name = std::exchange(state_of(task).name, {})) names_[*name].former = before;
    begin_mark("sched", R"("rename")", time_ns);
    text_.add(R"("from":)", json_string(before), R"(,"to":)", json_string(after), "}");
    emit({Kind::task, task});
  }

  void sample(const Sample& sample) override {
    begin_mark("event", json_string(sample.event), sample.time_ns);
    const char* separator = "";
    if (sample.cpu >= 0) {
      text_.add(R"("common_cpu":)", sample.cpu);
      separator = ",";
    }
    for (const auto& [name, value] : sample.fields) {
      text_.add(std::exchange(separator, ","), json_string(name), ":", json_string(value));
    }
    text_.add("}");
    if (sample.task != kNoTask) return emit({Kind::task, sample.task});
    emit(sample.cpu >= 0 ? EventTrack{Kind::cpu, static_cast<std::uint32_t>(sample.cpu)}
                         : EventTrack{});
  }

  void gpu_job(const Job& job) override {
    const std::string ring = ring_label(job.device, job.ring);
    const Point start{{Kind::ring, rings_.number_of(ring)}, job.from_ns};
    const bool executes = job.fate == Fate::done || job.to_ns > job.from_ns;
    if (executes) {
      begin_slice("gpu", job.from_ns, job.to_ns);
      text_.add(R"(,"name":)", json_string(job.client.empty() ? "Unknown client" : job.client),
                R"(,"args":{)");
    } else if (job.fate == Fate::unfinished) {
      begin_mark("gpu", R"("not started")", job.from_ns);
    } else {
      begin_mark("gpu", R"("events missing")", job.done_ns.value_or(job.waits_to_ns));
    }
    add_arguments(job, executes);
    emit(start.track);
    if (job.submitter != kNoTask && job.queued_ns) {
      begin_mark("gpu", R"("submit")", *job.queued_ns);
      text_.add(R"("job":)", job.number, R"(,"ring":)", json_string(ring), "}");
      emit({Kind::task, job.submitter});
      if (executes)
        arrow("gpu", "submission", {{Kind::task, job.submitter}, *job.queued_ns}, start);
    }
    if (executes) link_dependencies(job, start);
  }

  void ring_unknown(std::string_view device, std::string_view ring, std::uint64_t from_ns,
                    std::uint64_t to_ns) override {
    begin_slice("ring", from_ns, to_ns);
    text_.add(R"(,"name":"Unknown","args":{})");
    emit({Kind::ring, rings_.number_of(ring_label(device, ring))});
  }

  void region(TaskIndex task, std::string_view name, std::size_t /*depth*/, std::uint64_t from_ns,
              std::uint64_t to_ns) override {
    begin_slice("region", from_ns, to_ns);
    text_.add(R"(,"name":)", json_string(name), R"(,"args":{})");
    emit({Kind::regions, task});
  }

  // A counter keeps its value until the next, and cannot be blank. So each count is spooled both as
  // a point and as a slice, and a row that turns out to have a hole keeps only the slices.
  void counter(std::string_view name, std::uint64_t from_ns, std::uint64_t to_ns,
               std::optional<double> value) override {
    const std::uint32_t number = counters_.number_of(std::string(name));
    curves_.resize(counters_.names.size());
    last_interval_end_ns_ = std::max(last_interval_end_ns_, to_ns);
    begin_slice("count", from_ns, to_ns);
    if (!value || !std::isfinite(*value)) {
      text_.add(R"(,"name":"Not counted","args":{})");
      return emit({Kind::counter, number});
    }
    const std::string amount = fmt::format("{}", *value);
    text_.add(R"(,"name":")", amount, R"(","args":{"value":)", amount, "}");
    emit({Kind::count_slice, number});
    text_.start(R"("ph":"C","cat":"count","ts":)", Micros{from_ns}, R"(,"name":)",
                json_string(name), R"(,"args":{"value":)", amount, "}");
    emit({Kind::count_point, number});
    Curve& curve = curves_[number];
    curve.has_hole = curve.has_hole || curve.end_ns.value_or(from_ns) < from_ns;
    curve.end_ns = to_ns;
  }

  Diagnostics finish(const Ending& ending) override {
    constexpr std::size_t kChunkBytes = std::size_t{128} << 10;
    EventTracks tracks(ending, rings_.names, counters_.names);
    std::vector<std::string> namings;
    namings.reserve(names_.size());
    for (const Name& name : names_) namings.push_back(naming(name, ending));
    text_.start(R"({"displayTimeUnit":"ns","otherData":{"title":)", json_string(ending.title),
                R"(,"start_ns":)", ending.start_ns, R"(,"end_ns":)", ending.end_ns,
                R"(,"reports":)", json_string(ending.reports), "},\n\"traceEvents\":[\n");
    spool_.replay([&](const SpooledEvent& event) {
      EventTrack track = event.track;
      if (track.kind == Kind::count_point || track.kind == Kind::count_slice) {
        if (track.kind != form_of(curves_[track.number])) return;
        track.kind = Kind::counter;
      }
      if (text_.view().size() >= kChunkBytes) {
        output_(text_.view());
        text_.start();
      }
      text_.add(tracks.opening(track), event.members);
      if (event.named_after != kNoTask) text_.add(",", namings[event.named_after], "}");
      text_.add("},\n");
    });
    text_.add(tracks.metadata());
    std::string_view rest = text_.view();
    if (rest.ends_with(",\n")) rest.remove_suffix(2);
    output_(rest);
    output_("\n]}\n");
    return {};
  }

 private:
  using Kind = EventTrack::Kind;
  using Micros = EventText::Micros;

  struct Point {
    EventTrack track;
    std::uint64_t time_ns = 0;
  };
  struct Wakeups {
    std::optional<Point> latest;
    std::optional<Point> of_last_wait;
  };
  struct Stay {
    int cpu = 0;
    std::uint64_t ns = 0;
  };
  struct TaskState {
    Wakeups wakeups;
    std::vector<Stay> stays;            // Since its last slice.
    std::optional<std::uint32_t> name;  // In names_, once a slice has its present one.
  };
  struct Name {
    TaskIndex task = 0;
    std::string former;  // Empty for the name that it has at the end.
  };
  struct Curve {
    std::optional<std::uint64_t> end_ns;
    bool has_hole = false;
  };
  struct Loads {
    std::vector<std::pair<std::uint64_t, std::int64_t>> pending;  // Times and loads.
    std::uint32_t latest = 0;
  };

  void emit(EventTrack track, TaskIndex named_after = kNoTask) {
    spool_.add({track, named_after == kNoTask ? kNoTask : name_of(named_after), text_.view()});
  }

  std::uint32_t name_of(TaskIndex task) {
    std::optional<std::uint32_t>& name = state_of(task).name;
    if (!name) {
      name = static_cast<std::uint32_t>(names_.size());
      names_.push_back({task});
    }
    return *name;
  }

  // The members that name a slice after a task, up to the inside of its args.
  static std::string naming(const Name& name, const Ending& ending) {
    const auto& [pid, tid, comm] = ending.tasks[name.task].name;
    return fmt::format(R"("name":{},"args":{{{})",
                       json_string(name.former.empty() ? comm : name.former),
                       pid && tid ? fmt::format(R"("pid":{},"tid":{})", *pid, *tid) : "");
  }

  void begin_slice(std::string_view category, std::uint64_t from_ns, std::uint64_t to_ns) {
    text_.start(R"("ph":"X","cat":")", category, R"(","ts":)", Micros{from_ns}, R"(,"dur":)",
                Micros{to_ns - from_ns});
  }

  // Leaves its args open.
  void begin_mark(std::string_view category, std::string_view quoted_name, std::uint64_t time_ns) {
    text_.start(R"("ph":"I","s":"t","cat":")", category, R"(","ts":)", Micros{time_ns},
                R"(,"name":)", quoted_name, R"(,"args":{)");
  }

  void add_arguments(const TaskSlice& slice) {
    text_.add(R"(,"args":{)");
    std::string_view separator;
    if (slice.cpu >= 0) text_.add(std::exchange(separator, ","), R"("cpu":)", slice.cpu);
    if (slice.priority) text_.add(std::exchange(separator, ","), R"("priority":)", *slice.priority);
    if (!slice.end_state.empty()) {
      text_.add(separator, R"("end_state":)", json_string(slice.end_state));
    }
    const std::vector<Stay>& stays = state_of(slice.task).stays;
    const auto elsewhere = [&](const Stay& stay) { return stay.cpu != slice.cpu; };
    if (slice.state == State::waiting && std::ranges::any_of(stays, elsewhere)) {
      for (const auto& [cpu, ns] : stays) {
        text_.add(std::exchange(separator, ","), R"("queued_on_cpu_)", cpu, R"(_us":)", Micros{ns});
      }
    }
    text_.add("}");
  }

  void add_arguments(const Job& job, bool executes) {
    text_.add(R"("job":)", job.number);
    if (job.queued_ns && job.run_ns)
      text_.add(R"(,"queued_us":)", Micros{*job.run_ns - *job.queued_ns});
    if (job.start_in_doubt) text_.add(R"(,"start_in_doubt":true)");
    if (executes && job.run_ns) text_.add(R"(,"behind_us":)", Micros{job.from_ns - *job.run_ns});
    if (job.blocked_ns) text_.add(R"(,"blocked_us":)", Micros{*job.blocked_ns});
    if (job.context) text_.add(R"(,"fence_context":)", *job.context);
    text_.add(job.context ? R"(,"fence_seqno":)" : R"(,"id":)", job.id);
    text_.add(job.fate == Fate::unfinished ? R"(,"unfinished":true})" : "}");
  }

  void arrow(std::string_view category, std::string_view name, const Point& from, const Point& to) {
    if (from.time_ns > to.time_ns) return;  // The format has no arrows back in time.
    ++arrows_;
    for (const Point* end : {&from, &to}) {
      text_.start(end == &from ? R"("ph":"s")" : R"("ph":"f","bp":"e")", R"(,"cat":")", category,
                  R"(","ts":)", Micros{end->time_ns}, R"(,"name":")", name, R"(","id":)", arrows_);
      emit(end->track);
    }
  }

  TaskState& state_of(TaskIndex task) {
    if (task >= tasks_.size()) tasks_.resize(std::size_t{task} + 1);
    return tasks_[task];
  }

  // An arrow ends where the wait does. It is written after the slice that it points to.
  void follow_wakeup(const TaskSlice& slice) {
    Wakeups& wakeups = state_of(slice.task).wakeups;
    if (const auto waker = std::exchange(wakeups.of_last_wait, std::nullopt)) {
      arrow("sched", "wakeup", *waker, {{Kind::task, slice.task}, slice.from_ns});
    }
    if (slice.state == State::waiting) {
      wakeups.of_last_wait = std::exchange(wakeups.latest, std::nullopt);
    } else if (slice.end_state.starts_with('R') ||
               (wakeups.latest && wakeups.latest->time_ns <= slice.from_ns)) {
      wakeups.latest.reset();  // The next wait is not of its making.
    }
  }

  std::uint32_t free_lane(const TaskSlice& wait) {
    std::uint32_t lane = 0;
    while (lane < lane_ends_.size() && lane_ends_[lane] > wait.from_ns) ++lane;
    if (lane == lane_ends_.size()) lane_ends_.emplace_back();
    lane_ends_[lane] = wait.to_ns;
    return lane;
  }

  void link_dependencies(const Job& job, const Point& start) {
    constexpr std::size_t kJobsRemembered = 65536;
    for (const std::optional<std::uint64_t>& number : job.depends_on) {
      if (!number) continue;
      if (const auto other = job_starts_.find(*number); other != job_starts_.end()) {
        arrow("gpu", "dependency", other->second, start);
      } else {
        dependants_.emplace(*number, start);
      }
    }
    const auto [first, last] = dependants_.equal_range(job.number);
    for (auto entry = first; entry != last; ++entry)
      arrow("gpu", "dependency", start, entry->second);
    dependants_.erase(first, last);
    job_starts_[job.number] = start;
    if (job_starts_.size() > kJobsRemembered) job_starts_.erase(job_starts_.begin());
    while (dependants_.size() > kJobsRemembered) dependants_.erase(dependants_.begin());
  }

  [[nodiscard]] Kind form_of(const Curve& curve) const {
    const bool whole = !curve.has_hole && curve.end_ns == last_interval_end_ns_;
    return whole ? Kind::count_point : Kind::count_slice;
  }

  // Whether a CPU's loads can be believed is known only when its slice ends.
  void settle_loads(int cpu, bool known, std::uint64_t from_ns, std::uint64_t to_ns) {
    constexpr std::int64_t kUnknownLoad = -1;
    Loads& loads = loads_[cpu];
    if (!known) loads.pending.assign(1, {from_ns, kUnknownLoad});
    for (const auto& [time_ns, load] : loads.pending) {
      text_.start(R"("ph":"C","cat":"cpu","ts":)", Micros{time_ns}, R"(,"name":"CPU )", cpu,
                  R"( run queue","args":{"tasks":)", load, "}");
      emit({Kind::cpu, static_cast<std::uint32_t>(cpu)});
    }
    loads.pending.clear();
    if (!known) loads.pending.emplace_back(to_ns, loads.latest);
  }

  ByteOutput output_;
  std::uint64_t long_wait_ns_;
  EventSpool spool_;
  EventText text_;
  std::uint64_t arrows_ = 0;
  std::vector<TaskState> tasks_;  // By TaskIndex.
  std::vector<Name> names_;
  std::vector<std::uint64_t> lane_ends_;
  TrackNames rings_;
  std::map<std::uint64_t, Point> job_starts_;
  std::multimap<std::uint64_t, Point> dependants_;  // By the job, yet to come, that they need.
  TrackNames counters_;
  std::vector<Curve> curves_;  // By the counters' numbers.
  std::uint64_t last_interval_end_ns_ = 0;
  std::map<int, Loads> loads_;  // By CPU.
};

}  // namespace

std::unique_ptr<TimelineWriter> trace_event_timeline(ByteOutput output,
                                                     std::uint64_t long_wait_ns) {
  return std::make_unique<TraceEventWriter>(std::move(output), long_wait_ns);
}

}  // namespace forge_stat::report
