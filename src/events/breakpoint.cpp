#include "events/breakpoint.hpp"

#include <linux/hw_breakpoint.h>

#include "base/text.hpp"
#include "events/generic.hpp"
#include "events/text_error.hpp"

namespace forge_stat::events {
namespace {

#if defined(__x86_64__) || defined(__i386__)
constexpr std::uint64_t kExecuteLength = sizeof(long);  // The only length that x86 accepts.
#else
constexpr std::uint64_t kExecuteLength = HW_BREAKPOINT_LEN_4;
#endif

std::uint32_t access_type(std::string_view letters) {
  std::uint32_t type = 0;
  for (const char letter : letters) {
    if (letter == 'r') type |= HW_BREAKPOINT_R;
    if (letter == 'w') type |= HW_BREAKPOINT_W;
    if (letter == 'x') type |= HW_BREAKPOINT_X;
  }
  const bool valid = letters.size() == 1 ? type != 0 : letters == "rw" || letters == "wr";
  if (!valid) {
    throw EventTextError(letters, "invalid breakpoint access " + brief(letters),
                         "use r, w, rw or x");
  }
  return type;
}

// Which lengths the CPU can watch is left to the kernel; these are all that any can.
std::uint64_t length(std::string_view text) {
  const std::uint64_t bytes = parse_unsigned(text, 0).value_or(0);
  if (bytes == 0 || (bytes > HW_BREAKPOINT_LEN_8 && (bytes & (bytes - 1)) != 0)) {
    throw EventTextError(text, "invalid breakpoint length " + brief(text), "use 1, 2, 4 or 8");
  }
  return bytes;
}

}  // namespace

perf_event_attr breakpoint_attr(std::string_view name) {
  const std::string_view rest = name.substr(kBreakpointPrefix.size());
  const std::size_t colon = rest.find(':');
  const std::string_view range = rest.substr(0, colon);
  const std::size_t slash = range.find('/');
  const std::string_view start = range.substr(0, slash);
  const auto address = parse_unsigned(start, 0);
  if (!address) {
    throw EventTextError(start, "invalid breakpoint address " + brief(start),
                         "write it as in mem:0x1000/8:w");
  }
  perf_event_attr attr = kernel::make_attr(PERF_TYPE_BREAKPOINT, 0);
  attr.bp_addr = *address;
  attr.bp_type = HW_BREAKPOINT_RW;
  if (colon != std::string_view::npos) attr.bp_type = access_type(rest.substr(colon + 1));
  attr.bp_len = HW_BREAKPOINT_LEN_4;
  if (attr.bp_type == HW_BREAKPOINT_X) attr.bp_len = kExecuteLength;
  if (slash != std::string_view::npos) attr.bp_len = length(range.substr(slash + 1));
  return attr;
}

}  // namespace forge_stat::events
