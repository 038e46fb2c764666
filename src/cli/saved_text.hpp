#pragma once

#include <string>

#include "cli/stat_options.hpp"
#include "saved/saved.hpp"

namespace forge_stat::cli {

// The counts of a saved result, with its intervals, in the format that `output` asks for. For the
// commands of a comparison, only CSV and JSON have any.
std::string saved_counts_text(const saved::Saved& saved, const OutputOptions& output);

// Names what the file holds, and neither that nor the text of its sections shows.
Diagnostics diagnose_unprinted(const saved::Saved& saved);

}  // namespace forge_stat::cli
