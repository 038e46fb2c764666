#pragma once

#include <memory>
#include <span>
#include <vector>

#include "count/table_builder.hpp"
#include "markers/shared_memory.hpp"

namespace forge_stat::session {

// What the threads of a region have counted together.
struct RegionSum {
  markers::Word calls = 0;
  std::vector<markers::Word> totals;  // As in a RegionRecord.
  std::vector<int> errors;            // For each group, as in a ThreadRecord.
};

// The counters of one thread, opened on paper. The markers repeat its calls of perf_event_open, so
// their readings are laid out as its own, and the engine can turn them into rows.
class ThreadModel {
 public:
  ThreadModel(const Roots& roots, const count::Plan& plan, const count::RowOptions& options);
  ~ThreadModel();

  // Tells the markers what to count.
  void write_request(markers::SharedMemory shared, bool wants_slices) const;

  [[nodiscard]] std::vector<Row> rows_of(const RegionSum& sum) const;

 private:
  class PaperKernel;

  [[nodiscard]] std::vector<markers::Term> terms() const;
  [[nodiscard]] count::Snapshot snapshot_of(std::span<const markers::Word> totals) const;
  [[nodiscard]] int error_of(const count::RowSum& row_sum, std::span<const int> errors) const;

  const std::unique_ptr<PaperKernel> kernel_;
  const attach::Target target_{
      .kind = attach::Target::Kind::calling_thread, .ids = {0}, .inherit = false};
  const count::Meter meter_;
  const count::TableBuilder tables_;
  const std::vector<const count::RowSum*> row_sums_;
  const bool scales_;
  // Those that the markers open. A pinned group's reference clock is not among them.
  std::vector<const count::OpenGroup*> groups_;
};

}  // namespace forge_stat::session
