#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

// Builds perf.data by hand, from the layout in perf.data-file-format.txt and perf_event_open(2).
namespace forge_stat::built {

template <typename Value>
std::string bytes(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

inline std::string longs(std::initializer_list<std::uint64_t> values) {
  std::string all;
  for (const std::uint64_t value : values) all += bytes(value);
  return all;
}

inline std::uint64_t halves(std::uint64_t first, std::uint64_t second) {
  return first | second << 32;
}

inline std::string record(std::uint32_t type, const std::string& body, std::uint16_t misc = 0) {
  return bytes(perf_event_header{type, misc, static_cast<std::uint16_t>(8 + body.size())}) + body;
}

// A software event whose samples have an id, a task, a time, a CPU and `more`.
inline std::string attr(std::uint64_t config, std::uint32_t size = 128, std::uint64_t more = 0) {
  perf_event_attr event{.type = PERF_TYPE_SOFTWARE, .size = size, .config = config};
  event.sample_type =
      PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | more;
  event.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED;
  event.sample_id_all = 1;
  std::string all = bytes(event);
  all.resize(size);
  return all;
}

inline std::string sample(std::uint64_t id, std::uint64_t time, const std::string& more = {}) {
  return record(PERF_RECORD_SAMPLE, longs({id, halves(10, 11), time, 1}) + more);
}

inline std::string trailer(std::uint64_t id, std::uint64_t time) {
  return longs({halves(10, 11), time, 1, id});
}

// In both forms, the events have the ids 1, 2...
inline std::string pipe_form(const std::vector<std::string>& attrs, const std::string& records) {
  std::string all = "PERFILE2" + longs({16});
  for (std::size_t i = 0; i < attrs.size(); ++i) all += record(64, attrs[i] + longs({i + 1}));
  return all + records;
}

// Its one feature, the kernel's release, takes the last kFeatureBytes.
inline constexpr std::size_t kFeatureBytes = 24;
inline std::string file_form(const std::vector<std::string>& attrs, const std::string& records) {
  std::string ids;
  std::string list;
  for (std::size_t i = 0; i < attrs.size(); ++i) {
    ids += longs({i + 1});
    list += attrs[i] + longs({104 + 8 * i, 8});
  }
  const std::uint64_t data = 104 + ids.size() + list.size();
  return "PERFILE2" +
         longs({104, attrs[0].size() + 16, 104 + ids.size(), list.size(), data, records.size(), 0,
                0, 1U << 4, 0, 0, 0}) +
         ids + list + records + longs({data + records.size() + 16, 8}) + bytes(4) + "6.12";
}

// An open zstd frame with one raw block.
inline std::string zstd_stream(const std::string& content) {
  return std::string("\x28\xb5\x2f\xfd\0\x58", 6) + bytes(content.size() << 3).substr(0, 3) +
         content;
}

}  // namespace forge_stat::built
