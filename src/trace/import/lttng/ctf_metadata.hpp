#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace forge_stat::trace {

// What can be told of a `metadata` file without parsing it.
struct CtfMetadata {
  std::string text;  // Its whole declarations, without the headers of its packets.
  std::string uuid;  // 16 bytes.
  bool ctf2 = false;
  bool cut = false;
  bool of_kernel = false;
  bool numbers_packets = false;  // Since LTTng 2.8, packets name their stream and have a number.
};

inline constexpr std::uint32_t kCtfPacketMagic = 0xc1fc1fc1;

// Whether a file that starts with these bytes is the metadata or a stream of a trace.
bool starts_like_ctf(std::string_view start);

CtfMetadata inspect_ctf_metadata(std::string_view file);

// A number in the byte order of the machine that was traced. The caller has checked the bounds.
template <typename Number>
Number load_ctf_number(std::string_view bytes, std::size_t offset, bool swapped) {
  char copy[sizeof(Number)];
  for (std::size_t i = 0; i < sizeof(copy); ++i)
    copy[i] = bytes[offset + (swapped ? sizeof(copy) - 1 - i : i)];
  Number number = 0;
  std::memcpy(&number, copy, sizeof(number));
  return number;
}

}  // namespace forge_stat::trace
