#pragma once

#include <string>
#include <string_view>

#include "forge_stat/error.hpp"

namespace forge_stat::inline base {

// "No such file or directory", whatever the locale.
std::string errno_text(int code);

// "ENOENT".
std::string errno_name(int code);

// An Error that reads "OPERATION: CAUSE", with the remedy on a line of its own.
Error system_error(std::string_view operation, int code, std::string_view remedy = {});

}  // namespace forge_stat::inline base
