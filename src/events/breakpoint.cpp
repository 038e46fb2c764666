#include <linux/hw_breakpoint.h>

#include <bit>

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
  if (letters == "r") return HW_BREAKPOINT_R;
  if (letters == "w") return HW_BREAKPOINT_W;
  if (letters == "x") return HW_BREAKPOINT_X;
  if (letters == "rw" || letters == "wr") return HW_BREAKPOINT_RW;
  throw EventTextError(letters, "invalid breakpoint access " + brief(letters), "use r, w, rw or x");
}

// Which lengths the CPU can watch is left to the kernel; these are all that any can.
std::uint64_t length(std::string_view text) {
  const std::uint64_t bytes = parse_unsigned(text, 0).value_or(0);
  if (bytes == 0 || (bytes > HW_BREAKPOINT_LEN_8 && !std::has_single_bit(bytes))) {
    throw EventTextError(text, "invalid breakpoint length " + brief(text), "use 1, 2, 4 or 8");
  }
  return bytes;
}

}  // namespace

std::optional<perf_event_attr> find_breakpoint(std::string_view name) {
  if (!name.starts_with("mem:")) return std::nullopt;
  const std::string_view rest = name.substr(name.find(':') + 1);
  const std::size_t colon = rest.find(':');
  const std::string_view range = rest.substr(0, colon);
  const std::size_t slash = range.find('/');
  const std::string_view start = range.substr(0, slash);
  const auto address = parse_unsigned(start, 0);
  if (!address) {
    throw EventTextError(start, "invalid breakpoint address " + brief(start),
                         "write it as in mem:0x404028/8:w");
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
