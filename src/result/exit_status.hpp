#pragma once

namespace forge_stat::inline result {

// Any other status is the command's own.
inline constexpr int kGateFailed = 1;
inline constexpr int kOwnFailure = 125;
inline constexpr int kNotExecutable = 126;
inline constexpr int kNotFound = 127;
inline constexpr int kBySignal = 128;

}  // namespace forge_stat::inline result
