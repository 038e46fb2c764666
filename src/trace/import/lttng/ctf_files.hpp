#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "result/diagnostic.hpp"
#include "trace/import/lttng/ctf_metadata.hpp"

namespace forge_stat::trace {

// A file of packets, from one CPU.
struct CtfStreamFile {
  std::string name;
  std::uint64_t whole_bytes = 0;  // Those of its whole packets.
  bool damaged = false;           // Something else follows them.
  // If a cut packet follows, and is the last of its stream: its bytes, and a header that fits them.
  std::uint64_t cut_packet_bytes = 0;
  std::string cut_packet_header;
};

// A folder that has a `metadata` file. Each rotation of a session makes another.
struct CtfFolder {
  std::string path;
  CtfMetadata metadata;
  std::vector<CtfStreamFile> files;
};

// The files of one LTTng kernel trace, checked so that the library is given only what it can read.
// The names are relative to the folder that the user gave.
struct CtfFiles {
  std::vector<CtfFolder> folders;
  // The CPUs that have a stream with no whole packet, and whether it has a cut one.
  std::vector<std::pair<std::int32_t, bool>> without_packets;
  Names cut;
  Names stray;
  Names other_traces;        // Those that are not of the kernel.
  bool lacks_start = false;  // Some stream's first packets are gone.
  std::uint64_t bytes = 0;
  std::uint64_t packets = 0;
};

// The folders at and below `top` that have a file called `metadata`.
std::vector<std::string> find_ctf_folders(const std::string& top);

// Throws Error unless there is exactly one kernel trace.
CtfFiles check_ctf_files(const std::string& top);

}  // namespace forge_stat::trace
