#pragma once

#include <string>

#include "trace/import/importer.hpp"
#include "trace/import/perf_data/record_reader.hpp"

namespace forge_stat::trace {

// Reads data.0, data.1... of a folder from `perf record --threads`, each of which holds the records
// of one ring. Returns how they were cut short, or nothing if they are whole.
std::string read_ring_files(const std::string& folder, PerfContent& content,
                            const Progress& progress);

}  // namespace forge_stat::trace
