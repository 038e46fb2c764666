#pragma once

#include <functional>
#include <string_view>

namespace forge_stat::report {

using ByteOutput = std::function<void(std::string_view)>;

}  // namespace forge_stat::report
