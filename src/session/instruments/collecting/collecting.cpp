#include "session/instruments/collecting/collecting.hpp"

#include <algorithm>

#include "kernel/topology.hpp"
#include "session/instruments/tracing/coverage.hpp"

namespace forge_stat::session {
namespace {

void replace_or_add(Sections& sections, const Sections& ours) {
  for (const SectionPtr& section : ours) {
    const auto same = std::ranges::find(sections, section->key(), &Section::key);
    (same != sections.end() ? *same : sections.emplace_back()) = section;
  }
}

class Collecting final : public Instrument {
 public:
  Collecting(const Roots& roots, const attach::Target& target, collect::CollectorOptions options)
      : roots_(roots), collector_(roots, target, std::move(options)) {}

  [[nodiscard]] std::string explain() const override {
    return fmt::format("collector: bpf, which adds up in the kernel, with maps of size -m {}K\n",
                       collector_.options().map_bytes >> 10);
  }

  // A descendant that starts between the listing and the naming is in the next listing.
  void attach(const RunStart& run) override {
    collector_.begin_run();
    for (int listing = 0; listing < (run.target.children ? 2 : 1); ++listing) {
      analysis::Focus focus;
      add_to_focus(focus, run.target, tasks_now(run.target), collector_.options().cgroups);
      collector_.follow(focus, run.on_exec);
    }
  }

  void start() override { collector_.start(); }
  void stop() override { collector_.stop(); }
  void add_descriptors(std::vector<pollfd>& fds) const override {
    fds.push_back({collector_.fd(), POLLIN, 0});
  }
  void on_ready() override { collector_.drain(); }

  void add_to(Interval& interval) override {
    if (!std::exchange(is_read_, false)) collector_.read_everything();
    replace_or_add(interval.sections, collector_.interval(interval.time_ns));
    interval.text += analysis::new_losses_line(collector_.lost(), lost_, interval.time_ns);
  }

  void detach(RunOutcome& /*outcome*/) override {
    collector_.read_everything();
    is_read_ = true;
  }

  void finish(Result& result) override {
    replace_or_add(result.sections, collector_.finish(result.diagnostics));
  }

 private:
  [[nodiscard]] capture::AttachedTasks tasks_now(const attach::Target& target) const {
    if (target.counts_cpus()) return {.on_all_cpus = target.cpus == kernel::online_cpus(roots_)};
    capture::AttachedTasks tasks{.processes = attach::tasks_of(target, roots_)};
    for (const kernel::Location& thread : attach::locations_of(target, roots_))
      tasks.threads.push_back(thread.pid);
    return tasks;
  }

  const Roots& roots_;
  collect::Collector collector_;
  std::uint64_t lost_ = 0;  // Until the last interval.
  bool is_read_ = false;    // For the last interval of a run.
};

class UnusedCollector final : public Instrument {
 public:
  explicit UnusedCollector(std::string reason) : reason_(std::move(reason)) {}

  [[nodiscard]] std::string explain() const override {
    return fmt::format("collector: samples, because {}\n", reason_);
  }
  void attach(const RunStart& /*run*/) override {}
  void start() override {}
  void stop() override {}
  void detach(RunOutcome& /*outcome*/) override {}

 private:
  std::string reason_;
};

}  // namespace

std::unique_ptr<Instrument> collecting_instrument(const Roots& roots, const attach::Target& target,
                                                  collect::CollectorOptions options) {
  return std::make_unique<Collecting>(roots, target, std::move(options));
}

std::unique_ptr<Instrument> unused_collector(std::string reason) {
  return std::make_unique<UnusedCollector>(std::move(reason));
}

}  // namespace forge_stat::session
