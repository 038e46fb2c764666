#pragma once

#include <string>

#include "trace/import/importer.hpp"

namespace forge_stat::trace {

// Reads a recording of any format that an importer recognises. "-" is standard input. A file that
// was cut short gives what it holds. Any other failure throws Error, with the file's name and the
// offset or line.
TraceFacts read_trace(const std::string& path, Sink& sink, const Progress& progress = {},
                      Importers importers = registered_importers());

// The same from a stream. Its errors do not start with a name.
TraceFacts read_trace(ByteSource& source, Sink& sink);

}  // namespace forge_stat::trace
