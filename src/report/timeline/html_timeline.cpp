#include <algorithm>
#include <array>
#include <cmath>
#include <initializer_list>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/escape.hpp"
#include "report/json.hpp"
#include "report/page/page.hpp"
#include "report/timeline/page_table.hpp"
#include "report/timeline/timeline_writer.hpp"

namespace forge_stat::report {
namespace {

constexpr Code<double, double, std::uint64_t> kTimelineCut{
    "timeline_cut", Severity::note,
    "the timeline shows only the first {:.3f} s of {:.3f} s, as a page holds {} MiB of events: "
    "write a .json timeline, or draw a part of a recording with analyze --skip"};

constexpr std::size_t kPageLongestWaits = 50;
constexpr std::int64_t kPageRegionDepths = 64;  // As in viewer/regions.js.

std::string page_base64(std::string_view bytes) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text((bytes.size() + 2) / 3 * 4, '=');
  for (std::size_t in = 0, out = 0; in < bytes.size(); in += 3, out += 4) {
    const std::size_t count = std::min<std::size_t>(3, bytes.size() - in);
    std::uint32_t group = 0;
    for (std::size_t i = 0; i < count; ++i) {
      group |= std::uint32_t{static_cast<unsigned char>(bytes[in + i])} << (16 - 8 * i);
    }
    for (std::size_t i = 0; i <= count; ++i) text[out + i] = digits[(group >> (18 - 6 * i)) & 63];
  }
  return text;
}

class HtmlTimeline final : public TimelineWriter {
 public:
  HtmlTimeline(ByteOutput output, std::uint64_t long_wait_ns, std::size_t most_bytes)
      : output_(std::move(output)), long_wait_ns_(long_wait_ns), most_bytes_(most_bytes) {}

  void task_slice(const TaskSlice& slice) override {
    if (!admits(slice.from_ns)) return;
    const std::int64_t length = between(slice.from_ns, slice.to_ns);
    add(Kind::slices, id_of(slice.task), slice.from_ns,
        {length, static_cast<int>(slice.state), slice.cpu,
         slice.priority ? intern(std::to_string(*slice.priority)) : -1, intern(slice.end_state)});
  }

  void cpu_slice(int cpu, State state, TaskIndex task, std::uint64_t from_ns,
                 std::uint64_t to_ns) override {
    if (!admits(from_ns)) return;
    add(Kind::runs, cpu, from_ns, {between(from_ns, to_ns), static_cast<int>(state), id_of(task)});
  }

  void queue_slice(int cpu, TaskIndex task, std::uint64_t from_ns, std::uint64_t to_ns) override {
    if (admits(from_ns)) add(Kind::stays, cpu, from_ns, {between(from_ns, to_ns), id_of(task)});
  }

  void queue_event(const QueueEvent& event) override {
    if (!admits(event.time_ns)) return;
    add(Kind::changes, event.cpu, event.time_ns,
        {static_cast<int>(event.change), id_of(event.task), event.load, event.other_cpu});
    if (event.load > peak_.load) peak_ = event;
  }

  void wakeup(std::uint64_t time_ns, TaskIndex waker, TaskIndex woken) override {
    if (admits(time_ns)) add(Kind::wakeups, id_of(woken), time_ns, {id_of(waker)});
  }

  void life_event(std::uint64_t time_ns, TaskIndex task, Life life) override {
    if (!admits(time_ns)) return;
    constexpr std::array<std::string_view, 3> names = {"fork", "spawn", "exit"};
    add(Kind::marks, id_of(task), time_ns,
        {intern(names.at(static_cast<std::size_t>(life))), -1, -1});
  }

  // A task's first change past the cut is kept too, as it gives the name that it had until then.
  void rename(std::uint64_t time_ns, TaskIndex task, std::string_view before,
              std::string_view after) override {
    if (cut_ns_ && time_ns >= *cut_ns_ && !renamed_past_cut_.insert(task).second) return;
    add(Kind::names, id_of(task), time_ns, {intern(before)});
    if (!admits(time_ns)) return;
    add(Kind::marks, id_of(task), time_ns,
        {intern("rename"), -1, intern(fmt::format("from={} to={}", before, after))});
  }

  void sample(const Sample& sample) override {
    if (!admits(sample.time_ns)) return;
    std::string fields;
    for (const auto& [name, value] : sample.fields) {
      fields += fmt::format("{}{}={}", fields.empty() ? "" : " ", name, value);
    }
    add(Kind::marks, id_of(sample.task), sample.time_ns,
        {intern(sample.event), sample.cpu, intern(fields)});
  }

  void gpu_job(const Job& job) override {
    if (!admits(job.waits_from_ns)) return;
    const auto number = [](std::optional<std::uint64_t> value) {
      return value ? static_cast<std::int64_t>(*value) : -1;
    };
    const auto since_waiting = [&](std::optional<std::uint64_t> time_ns) {
      return time_ns ? between(job.waits_from_ns, *time_ns) : -1;
    };
    std::string needs;
    for (const std::optional<std::uint64_t>& other : job.depends_on) {
      needs += fmt::format("{}{}", needs.empty() ? "" : " ", number(other));
    }
    add(Kind::jobs, intern(ring_label(job.device, job.ring)), job.from_ns,
        {between(job.from_ns, job.to_ns), between(job.waits_from_ns, job.from_ns),
         since_waiting(job.waits_to_ns), since_waiting(job.queued_ns), since_waiting(job.run_ns),
         since_waiting(job.done_ns), number(job.blocked_ns), static_cast<int>(job.fate),
         job.start_in_doubt ? 1 : 0, number(job.number), number(job.id), number(job.context),
         id_of(job.submitter), intern(job.client), intern(needs)});
  }

  void ring_unknown(std::string_view device, std::string_view ring, std::uint64_t from_ns,
                    std::uint64_t to_ns) override {
    if (!admits(from_ns)) return;
    add(Kind::gaps, intern(ring_label(device, ring)), from_ns, {between(from_ns, to_ns)});
  }

  // A table holds one depth of one task, so that its slices do not overlap.
  void region(TaskIndex task, std::string_view name, std::size_t depth, std::uint64_t from_ns,
              std::uint64_t to_ns) override {
    if (cut_ns_ && from_ns >= *cut_ns_) return;
    add(Kind::regions, id_of(task) * kPageRegionDepths + static_cast<std::int64_t>(depth), from_ns,
        {between(from_ns, to_ns), intern(name)});
  }

  // Counts may come ahead of the samples, so they do not decide where a large trace is cut.
  void counter(std::string_view name, std::uint64_t from_ns, std::uint64_t to_ns,
               std::optional<double> value) override {
    if (cut_ns_ && from_ns >= *cut_ns_) return;
    const bool counted = value && std::isfinite(*value);
    add(Kind::counts, intern(name), from_ns,
        {between(from_ns, to_ns), counted ? intern(fmt::format("{}", *value)) : -1});
  }

  Diagnostics finish(const Ending& ending) override {
    Diagnostics diagnostics;
    if (cut_ns_) {
      diagnostics.push_back(kTimelineCut(
          static_cast<double>(shown_ns(ending)) / 1e9,
          static_cast<double>(between(ending.start_ns, ending.end_ns)) / 1e9, most_bytes_ >> 20));
    }
    write_page(timeline_page(), ending.title, output_, [&](std::string_view field) {
      if (field == "reports") output_(page_text(ending.reports));
      if (field == "notice" && cut_ns_) output_(page_text(diagnostics.front().message()));
      if (field == "trace") output_(page_json(describe(ending)));
      if (field == "tables") write_tables();
    });
    return diagnostics;
  }

 private:
  enum class Kind : std::uint8_t {
    slices,
    runs,
    stays,
    changes,
    wakeups,
    marks,
    names,
    jobs,
    gaps,
    counts,
    regions
  };
  static constexpr std::array<std::string_view, 11> kKindNames = {
      "slices", "runs", "stays", "changes", "wakeups", "marks",
      "names",  "jobs", "gaps",  "counts",  "regions"};

  struct Wait {
    std::int64_t length = 0;
    std::uint64_t from_ns = 0;
    TaskIndex task = 0;
  };

  static std::int64_t between(std::uint64_t from_ns, std::uint64_t to_ns) {
    return static_cast<std::int64_t>(to_ns - from_ns);
  }

  static std::int64_t id_of(TaskIndex task) { return task == kNoTask ? -1 : std::int64_t{task}; }

  // Slices come when they end, so those that straddle the cut are still taken after it.
  bool admits(std::uint64_t time_ns) {
    if (cut_ns_) return time_ns < *cut_ns_ && size_ < 2 * most_bytes_;
    latest_ns_ = std::max(latest_ns_, time_ns);
    if (size_ >= most_bytes_) cut_ns_ = latest_ns_;
    return true;
  }

  void add(Kind kind, std::int64_t id, std::uint64_t time_ns,
           std::initializer_list<std::int64_t> values) {
    if (!origin_ns_) origin_ns_ = time_ns;
    PageTable& table = tables_.at(static_cast<std::size_t>(kind))[id];
    const std::size_t before = table.bytes.size();
    table.put(between(table.rows == 0 ? *origin_ns_ : table.last_ns, time_ns));
    for (const std::int64_t value : values) table.put(value);
    table.last_ns = time_ns;
    ++table.rows;
    size_ += table.bytes.size() - before;
  }

  // The text's index in the page's list of strings, or -1 if it is empty.
  std::int64_t intern(std::string_view text) {
    if (text.empty()) return -1;
    const auto [entry, added] = string_ids_.try_emplace(std::string(text), std::ssize(strings_));
    if (added) {
      strings_.emplace_back(entry->first);
      size_ += text.size();
    }
    return entry->second;
  }

  // The longest first. Which tasks are in focus is known only now, so the slices are read back.
  [[nodiscard]] std::vector<Wait> longest_waits(const Ending& ending, bool in_focus) const {
    std::vector<Wait> waits;
    for (const auto& [id, table] : tables_.at(static_cast<std::size_t>(Kind::slices))) {
      const auto task = static_cast<TaskIndex>(id);
      if (task >= ending.tasks.size() || ending.tasks[task].in_focus != in_focus) continue;
      std::uint64_t from_ns = origin_ns_.value_or(0);
      for (std::size_t at = 0; at < table.bytes.size();) {
        const auto [step, length, state, cpu, priority, end_state] = table.row<6>(at);
        from_ns += static_cast<std::uint64_t>(step);
        if (state != static_cast<int>(State::waiting)) continue;
        if (waits.size() == kPageLongestWaits) {
          if (length <= waits.back().length) continue;
          waits.pop_back();
        }
        waits.insert(std::ranges::upper_bound(waits, length, std::greater(), &Wait::length),
                     {length, from_ns, task});
      }
    }
    return waits;
  }

  [[nodiscard]] std::int64_t shown_ns(const Ending& ending) const {
    return between(ending.start_ns, std::min(ending.end_ns, cut_ns_.value_or(ending.end_ns)));
  }

  [[nodiscard]] Json describe(const Ending& ending) const {
    const auto task = [](const Task& each) {
      return Json::object({{"pid", each.name.pid},
                           {"tid", each.name.tid},
                           {"comm", printable(each.name.comm)},
                           {"process", printable(each.process)},
                           {"kernel", each.kernel},
                           {"focus", each.in_focus},
                           {"run", each.run_ns}});
    };
    const auto wait = [&](const Wait& each) {
      return Json::object({{"task", each.task},
                           {"time", between(ending.start_ns, each.from_ns)},
                           {"length", each.length}});
    };
    const auto count = [](const Count& each) {
      return Json::object({{"name", printable(each.name)},
                           {"unit", printable(each.unit)},
                           {"value", each.value ? Json(*each.value) : Json()},
                           {"remark", each.remark}});
    };
    const Json peak =
        Json::object({{"cpu", peak_.cpu},
                      {"time", peak_.load > 0 ? between(ending.start_ns, peak_.time_ns) : 0},
                      {"load", peak_.load}});
    return Json::object({{"start", ending.start_ns},
                         {"length", shown_ns(ending)},
                         {"origin", between(ending.start_ns, origin_ns_.value_or(ending.start_ns))},
                         {"longWait", long_wait_ns_},
                         {"cpus", ending.cpus},
                         {"tasks", json_array(ending.tasks, task)},
                         {"waits", json_array(longest_waits(ending, true), wait)},
                         {"otherWaits", json_array(longest_waits(ending, false), wait)},
                         {"peak", peak},
                         {"counts", json_array(ending.counts, count)},
                         {"notes", page_notes(ending.diagnostics)},
                         {"strings", json_array(strings_, printable)}});
  }

  // {"kind": {"id": [rows, "base64"], ...}, ...}
  void write_tables() const {
    for (std::size_t kind = 0; kind < tables_.size(); ++kind) {
      output_(fmt::format("{}\"{}\":{{", kind == 0 ? "{" : ",", kKindNames.at(kind)));
      std::string_view separator;
      for (const auto& [id, table] : tables_.at(kind)) {
        output_(fmt::format("{}\n\"{}\":[{},\"", std::exchange(separator, ","), id, table.rows));
        output_(page_base64(table.bytes));
        output_("\"]");
      }
      output_("}");
    }
    output_("}");
  }

  ByteOutput output_;
  std::uint64_t long_wait_ns_;
  std::size_t most_bytes_;
  std::array<std::map<std::int64_t, PageTable>, kKindNames.size()> tables_;
  std::unordered_map<std::string, std::int64_t> string_ids_;
  std::vector<std::string_view> strings_;  // The keys of string_ids_, in order.
  std::set<TaskIndex> renamed_past_cut_;
  QueueEvent peak_;  // The first with the highest load.
  std::size_t size_ = 0;
  std::uint64_t latest_ns_ = 0;
  std::optional<std::uint64_t> origin_ns_;
  std::optional<std::uint64_t> cut_ns_;
};

}  // namespace

std::unique_ptr<TimelineWriter> html_timeline(ByteOutput output, std::uint64_t long_wait_ns,
                                              std::size_t most_bytes) {
  return std::make_unique<HtmlTimeline>(std::move(output), long_wait_ns, most_bytes);
}

}  // namespace forge_stat::report
