#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace forge_stat::trace {

// What the module writes to its pipe. Each message is a CtfHeader and `size` more bytes, which are
// numbers of 64 bits and texts. A text is its length in 32 bits, and then its bytes.
enum class CtfMessage : std::uint8_t {
  environment,     // The kernel's release, and the three numbers of the tracer's version.
  event_class,     // Its name, how many of its fields are contexts, and each one's type and name.
  event,           // The value of each field.
  lost_events,     // How many, or kCtfUnknown. They lie between now and the header's time.
  lost_packets,    // The same for whole packets.
  not_recorded,    // The CPU's stream does not cover the time from now until the header's.
  stream_damaged,  // The library's reason. The other streams go on.
  failed,          // The library's reason.
  finished,
};

enum class CtfType : std::uint8_t { signed_number, unsigned_number, address, text };

inline constexpr std::uint64_t kCtfUnknown = UINT64_MAX;

struct CtfHeader {
  std::uint64_t time_ns = 0;
  std::uint32_t size = 0;
  std::int32_t cpu = -1;
  std::uint32_t event_class = 0;  // Numbered from 0, in the order of their messages.
  CtfMessage kind = CtfMessage::finished;
};

// Decodes CTF with libbabeltrace2.
struct BabeltraceModule {
  static constexpr std::string_view kName = "babeltrace";

  struct Request {
    std::span<const char* const> folders;  // The parts of one trace.
    bool ctf2 = false;
    bool cut = false;  // Then the time at which a stream's last packet ends cannot be trusted.
    int pipe = -1;
  };

  bool (*reads_ctf2)();
  // Writes the events in the order of time. Call it only in a child process: it frees nothing, and
  // on bad input the library may abort or spin.
  void (*decode)(const Request& request);
};

}  // namespace forge_stat::trace
