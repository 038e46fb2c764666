// fmt's header-only mode takes six seconds in each file that formats anything, so only this file
// uses it. The others see the declarations, and link to what is compiled here.
#define FMT_HEADER_ONLY
// Keeps std::locale, and its start-up cost, out of the program.
#define FMT_STATIC_THOUSANDS_SEPARATOR ','

#include "base/format.hpp"

#include <fmt/format.h>

namespace forge_stat::inline base {

// Every fmt::format ends in this function. Taking its address makes the compiler emit it.
[[gnu::used]] std::string (*const kVformat)(fmt::string_view, fmt::format_args) = fmt::vformat;

}  // namespace forge_stat::inline base
