#include "base/error.hpp"
#include "field_reader.hpp"
#include "trace/format.hpp"

using namespace forge_stat;

// The input is a format, and then serves as a sample of that format.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  trace::EventType event;
  try {
    trace::parse_format(text, event);
  } catch (const forge_stat::Error&) {
    return 0;
  }
  read_every_field({.event = &event, .payload = text});
  return 0;
}
