#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "capture/capped_file.hpp"
#include "capture/perf_features.hpp"

namespace forge_stat::capture {

// Writes the file form of perf.data. It always keeps room for what must follow the records, so the
// cap or a full disk leaves a valid file that has the start of the trace. If it is killed, a copy
// of the features before the records lets `analyze` read what was written.
class Recorder {
 public:
  // Throws Error if the file cannot be opened.
  Recorder(const Roots& roots, const SamplingPlan& plan, std::string path, std::uint64_t cap);

  // If an error ends a later run, the file is still ended properly.
  ~Recorder();

  // Before each run's records, with the ids of each of the plan's samplers. The first call throws
  // Error if the cap leaves no room for any.
  void add_run(std::span<const std::vector<std::uint64_t>> ids);

  // Whole records. The file is not touched before the first round ends.
  void add(std::string_view records);
  void finish_round(bool write_now = false);

  // `lost` is for each of the plan's samplers.
  void finish(std::span<const std::uint64_t> lost);

  [[nodiscard]] bool truncated() const { return truncated_; }
  [[nodiscard]] std::optional<Diagnostic> diagnostic() const;

  // Why the file could not be written in full, unless that was the cap.
  [[nodiscard]] std::optional<std::string> failure() const;

 private:
  [[nodiscard]] std::size_t position(const RecordedEvent& event) const {
    return event.sampler - plan_.samplers.data();
  }
  [[nodiscard]] std::string header(std::uint64_t ids_offset) const;
  [[nodiscard]] std::string all_ids() const;
  [[nodiscard]] std::string feature_sections() const;
  [[nodiscard]] std::string spare_features() const;
  void lay_out();
  void end_file();
  void write_pending();
  void write_records(std::string_view records);

  const Roots& roots_;
  const SamplingPlan& plan_;
  CappedFile file_;
  std::vector<RecordedEvent> events_;
  PerfFeatures features_;

  // The first run's ids stand before the records. If more follow, all go after the features.
  std::uint64_t first_ids_offset_ = 0;
  bool ids_moved_ = false;
  std::uint64_t spare_offset_ = 0;  // Of the copy of the features, which follows those ids.
  std::uint64_t data_offset_ = 0;
  std::uint64_t end_ = 0;
  std::uint64_t trailer_bytes_ = 0;

  std::string pending_;
  bool round_has_records_ = false;
  bool truncated_ = false;
  bool ended_ = false;
};

}  // namespace forge_stat::capture
