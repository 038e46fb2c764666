#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tables/cpu_id.hpp"
#include "tables/place.hpp"

// Which tables a folder holds. `root` is laid out as the kernel's tools/perf/pmu-events/arch.
// Everything here throws Error for a damaged mapfile.csv.
namespace forge_stat::tables {

inline constexpr std::size_t kMaxMapRows = 2048;

// A row of mapfile.csv.
struct MapRow {
  std::string pattern;  // For CpuId::matches().
  std::string version;
  std::string folder;  // "sapphirerapids", "arm/neoverse-n1"
  Place place;
};

std::string mapfile_path(const std::string& root, Architecture architecture);

// Empty if the architecture has no mapfile there.
std::vector<MapRow> read_mapfile(const std::string& root, Architecture architecture);

// The first row that stands for the CPU.
std::optional<MapRow> find_row(const std::vector<MapRow>& rows, const CpuId& cpu);

// The folder of each model, once.
std::vector<std::string> model_folders(const std::string& root, Architecture architecture);

// The folders called sys. Their entries go by a device's identifier, and not by the CPU.
std::vector<std::string> system_folders(const std::string& root, Architecture architecture);

// Whether a path stays under the folder that it is relative to, and has no hidden part.
bool is_plain_path(std::string_view path);

}  // namespace forge_stat::tables
