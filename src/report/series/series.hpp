#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "result/section.hpp"
#include "result/table.hpp"

// The intervals of -I for programs to read. docs/time-series.md describes the formats.
namespace forge_stat::report {

enum class SeriesFormat : std::uint8_t { csv, ndjson, prometheus };

// By the end of the name.
std::optional<SeriesFormat> series_format(std::string_view path);

struct SeriesInterval {
  const Table& table;
  std::uint64_t time_ns = 0;  // Its end, from the start of its run.
  std::uint64_t run = 1;
};

inline constexpr std::string_view kSeriesCsvHeader =
    "time,event,value,unit,status,id,cgroup,filter,kind,run,enabled_ns,running_ns\n";

std::string series_csv(const SeriesInterval& interval);
std::string series_ndjson(const SeriesInterval& interval);

// A scrape sees only some intervals, so the page also has the sum of all of them.
class PrometheusPage {
 public:
  std::string next(const SeriesInterval& interval);

 private:
  struct Total {
    std::optional<long double> sum;
    std::uint64_t gaps = 0;
  };
  std::map<std::string, Total> totals_;  // By labels.
};

// One element of the export's `intervals`, as compact JSON, which takes the least memory.
std::string interval_json_text(const SeriesInterval& interval);
SectionPtr intervals_section(std::vector<std::string> json_texts);

}  // namespace forge_stat::report
