#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "trace/import/perf_data/metadata.hpp"
#include "trace/record_stream.hpp"

namespace forge_stat::trace {

// Takes the records of a perf.data, from one file or several. It passes the kernel's records to a
// RecordStream, and handles those of perf and simpleperf.
struct PerfContent {
  explicit PerfContent(Sink& sink) : stream(sink) { stream.allow_second_thread(); }

  void declare_events();

  // Takes the kernel's records at the start of `bytes` if it can, and returns their size.
  std::size_t take_many(std::string_view bytes) {
    return metadata.has_pending_events() ? 0 : stream.push(bytes);
  }
  // Takes any record that is not compressed and is not followed by data of its own.
  void take(std::string_view record);

  // Delivers the records that were held back for ordering.
  TraceFacts finish();

  PerfMetadata metadata;
  RecordStream stream;
  std::uint64_t aux_bytes = 0;

 private:
  void take_simpleperf_record(std::uint32_t type, std::string_view body);

  std::string joined_;          // The pieces so far of tracing data that simpleperf has split.
  std::string early_mappings_;  // Those that came before the events were declared.
  bool skips_pieces_ = false;
  std::uint64_t unknown_ = 0;
};

}  // namespace forge_stat::trace
