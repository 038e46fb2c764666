#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <string>
#include <string_view>

// Pieces of perf's records and files, in this machine's byte order.
namespace forge_stat::capture {

template <typename... Values>
std::string bytes_of(const Values&... values) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof(values)), ...);
  return bytes;
}

// With at least one NUL after it, and a multiple of eight bytes in all.
inline std::string padded_text(std::string_view text) {
  std::string padded(text);
  padded.resize((text.size() / 8 + 1) * 8);
  return padded;
}

// A record that the kernel could have written for the event `id`, on CPU 0.
inline std::string synthetic_record(std::uint32_t type, std::string_view body, std::int32_t pid,
                                    std::int32_t tid, std::uint64_t id, std::uint64_t time_ns = 0,
                                    std::uint16_t misc = 0) {
  constexpr std::uint64_t kCpu = 0;
  const std::string rest = std::string(body) + bytes_of(pid, tid, time_ns, kCpu, id);
  const auto size = static_cast<std::uint16_t>(sizeof(perf_event_header) + rest.size());
  return bytes_of(perf_event_header{type, misc, size}) + rest;
}

}  // namespace forge_stat::capture
