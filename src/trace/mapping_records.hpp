#pragma once

#include <linux/perf_event.h>

#include <map>
#include <string>
#include <string_view>

#include "trace/mapping.hpp"
#include "trace/record.hpp"

namespace forge_stat::trace {

// Turns PERF_RECORD_MMAP and PERF_RECORD_MMAP2 into Records that can be held back like any other.
class MappingRecords {
 public:
  // Takes entries of perf's table of build ids, for the mappings that come without one.
  void add_build_ids(std::string_view entries);

  // `body` has lost its trailer. Sets the kind only if this is the host's code, and then also the
  // payload, which lasts until the next call. False if the record is damaged.
  bool read(const perf_event_header& header, std::string_view body, Record& record);
  static Mapping mapping_in(const Record& record);

 private:
  std::map<std::string, std::string, std::less<>> build_ids_;  // By path.
  std::string payload_;
};

}  // namespace forge_stat::trace
