#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "trace/byte_source.hpp"
#include "trace/facts.hpp"
#include "trace/record.hpp"

namespace forge_stat::trace {

// Called every few megabytes with how much of the file has been read. `total` is 0 for a pipe.
using Progress = std::function<void(std::uint64_t done, std::uint64_t total)>;

struct Importer;
using Importers = std::span<const Importer* const>;

// Shared by all the decompressors and tarballs that one recording is nested in.
struct UnpackState {
  int compression_layers = 0;
  bool cut_short = false;  // One of them ended early, so the stream stops at an arbitrary byte.
};

// A recording to be read: a stream, a regular file or a folder.
struct ImportInput {
  PeekSource& stream;  // Empty for a folder. Reading it reports progress.
  UnpackState& unpacking;
  Importers importers;  // The ones to ask about this input, and about what is nested in it.
  int file = -1;        // The stream's descriptor if it is a whole regular file, which can seek.
  std::string folder;   // The path, if the input is a folder.
  Progress progress;    // For an importer that reads `file` or `folder` itself. May be empty.
};

// Reads one format of recording. Define it in a folder of its own, and name it in importers.def.
struct Importer {
  // Decides from `stream.start()` or the contents of `folder`, without consuming the stream.
  bool (*recognises)(const ImportInput& input);
  // Throws Error with the offset or the line. The caller adds the file's name.
  TraceFacts (*read)(const ImportInput& input, Sink& sink);
};

#define IMPORTER(name) extern const Importer name;
#include "trace/import/importers.def"
#undef IMPORTER

Importers registered_importers();

// Reads the input with the first of its importers that recognises it.
TraceFacts import_trace(const ImportInput& input, Sink& sink);

}  // namespace forge_stat::trace
