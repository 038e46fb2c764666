#include "trace/import/perf_data/content.hpp"

#include <utility>

#include "base/error.hpp"
#include "trace/byte_cursor.hpp"
#include "trace/perf_format.hpp"

namespace forge_stat::trace {
namespace {

constexpr Code<std::uint64_t> kUnknownRecords{"unknown_records", Severity::note,
                                              "records of an unknown type, skipped: {}"};
constexpr Code<std::uint64_t> kAuxDataSkipped{
    "aux_data_skipped", Severity::warning,
    "{} bytes of hardware trace (AUX data, as from Intel PT or Arm SPE) were skipped, so the "
    "samples in them are missing: analyze what `perf script` prints"};

// In a pipe these can come before the events' names, so they must not get the events declared.
bool is_code_mapping_record(std::uint32_t type) {
  return type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2 || type == PERF_RECORD_KSYMBOL ||
         type == PERF_RECORD_BPF_EVENT;
}

}  // namespace

void PerfContent::declare_events() {
  metadata.declare_events(stream);
  if (!early_mappings_.empty()) stream.push(std::exchange(early_mappings_, {}));
}

void PerfContent::take(std::string_view record) {
  const auto type = load_bytes<std::uint32_t>(record.data());
  ByteCursor body(record.substr(sizeof(perf_event_header)));
  if (type < ToolRecord::first) {
    if (is_code_mapping_record(type) && early_mappings_.size() < PerfMetadata::kMaxBytes) {
      if (!metadata.has_pending_events())
        stream.push(record);
      else if (stream.takes_mappings())
        early_mappings_ += record;
      return;
    }
    declare_events();
    stream.push(record);
  } else if (type == ToolRecord::finished_round) {
    stream.finish_round();
  } else if (type == ToolRecord::build_id) {
    stream.add_build_ids(record);
  } else if (type == ToolRecord::attr) {
    ByteCursor start = body;
    start.u32();
    const std::uint32_t size = start.u32();
    const std::string_view attr = body.bytes(size != 0 ? size : PERF_ATTR_SIZE_VER0);
    metadata.add_event(attr, body.rest());
  } else if (type == ToolRecord::tracing_data) {
    take_simpleperf_record(SimpleperfRecord::tracing_data, body.rest());
  } else if (type == ToolRecord::stat_config) {
    throw Error(std::string(kHoldsOnlyCounts));
  } else if (type == ToolRecord::event_update) {
    metadata.update_event(body.rest());
  } else if (type == ToolRecord::feature) {
    const std::uint64_t feature = body.u64();
    // A pipe brings its tracing data in a record of its own.
    if (feature != PerfFeature::tracing_data) metadata.add_feature(feature, body.rest());
  } else if (type >= SimpleperfRecord::first && type <= SimpleperfRecord::last_known) {
    take_simpleperf_record(type, body.rest());
  } else if (type > ToolRecord::last_known) {
    ++unknown_;
  }
}

void PerfContent::take_simpleperf_record(std::uint32_t type, std::string_view body) {
  ByteCursor cursor(body);
  if (type == SimpleperfRecord::tracing_data) {
    metadata.add_feature(PerfFeature::tracing_data, cursor.bytes(cursor.u32()));
  } else if (type == SimpleperfRecord::piece) {
    if (joined_.empty() && cursor.u32() != SimpleperfRecord::tracing_data) skips_pieces_ = true;
    if (!skips_pieces_) joined_ += body;
    PerfMetadata::check_tracing_data_size(joined_.size());
  } else if (type == SimpleperfRecord::end_of_pieces) {
    if (joined_.size() > sizeof(perf_event_header)) {
      take_simpleperf_record(SimpleperfRecord::tracing_data,
                             std::string_view(joined_).substr(sizeof(perf_event_header)));
    }
    joined_.clear();
    skips_pieces_ = false;
  } else if (type == SimpleperfRecord::event_ids) {
    declare_events();
    for (ByteCursor pairs(cursor.array(cursor.u64(), 16)); !pairs.rest().empty();) {
      const std::uint64_t event = pairs.u64();
      const std::uint64_t id = pairs.u64();
      if (event < stream.events()) stream.add_ids(event, {&id, 1});
    }
  }
}

TraceFacts PerfContent::finish() {
  declare_events();
  stream.flush();
  TraceFacts facts;
  stream.report_loss(facts);
  stream.report_flaws(facts);
  metadata.report(facts);
  if (aux_bytes > 0) facts.diagnostics.push_back(kAuxDataSkipped(aux_bytes));
  if (unknown_ > 0) facts.diagnostics.push_back(kUnknownRecords(unknown_));
  return facts;
}

}  // namespace forge_stat::trace
