#pragma once

#include <optional>
#include <vector>

#include "count/table_builder.hpp"
#include "session/instruments/counting/task_recorder.hpp"
#include "session/spec.hpp"

namespace forge_stat::session {

// Divides the counts of one run of a command among its processes, its threads or their names.
class TaskDivider {
 public:
  // Throws Error if the tasks cannot be followed.
  TaskDivider(const Spec& spec, const kernel::Machine& machine, const count::Meter& meter,
              const count::TableBuilder& tables);

  [[nodiscard]] int fd() const { return recorder_->fd(); }
  void drain() { recorder_->drain(); }

  // Replaces the rows of the whole command, which `tables` made from `end`.
  void divide(Table& table, const count::Snapshot& end, Diagnostics& diagnostics);

 private:
  // What one column counted for each id, and for nobody that we know.
  struct Division {
    std::vector<std::optional<TaskCount>> counts;  // In the order of TaskShares::by_id.
    TaskCount remainder;
  };

  [[nodiscard]] std::optional<TaskCount> first_task_count(std::size_t column) const;
  [[nodiscard]] TaskCount total_of(std::size_t column) const;
  [[nodiscard]] Division division_of(std::size_t column, bool first_has_the_rest) const;
  void divide_counter(const Row& whole, std::size_t column, const Division& clock,
                      bool is_sampled = false);
  void fit_times_to_total();
  void divide_by_samples(const Row& whole, std::size_t column, const Division& clock);
  void divide_tool(const Row& whole);
  void add(const Row& whole, Aggregate aggregate, const EventCount& count);
  void add_undivided(const Row& whole, std::uint64_t value, bool holds_tasks);
  [[nodiscard]] bool is_complete() const { return !shares_.lost && shares_.still_alive == 0; }
  [[nodiscard]] Aggregate remainder() const;

  const bool scale_;
  const count::Meter& meter_;
  std::vector<TaskRecorder::Column> columns_;
  std::vector<std::optional<std::size_t>> column_of_row_;
  std::size_t clock_ = 0;
  std::optional<TaskRecorder> recorder_;

  // While dividing.
  const count::Snapshot* end_ = nullptr;
  TaskShares shares_;
  std::vector<Row> rows_;
  Diagnostics diagnostics_;
};

}  // namespace forge_stat::session
