#pragma once

#include <cstddef>

#include "trace/facts.hpp"
#include "trace/record.hpp"
#include "trace/unpacker.hpp"

namespace forge_stat::impl {

inline constexpr std::size_t kMostScriptEvents = 8192;
inline constexpr std::size_t kLongestScriptEventName = 512;

// Reads what `perf script` prints. Throws Error with the line; the caller adds the file's name.
TraceFacts read_script_text(PeekSource& source, const Wrapping& wrapping, Sink& sink);

}  // namespace forge_stat::impl
