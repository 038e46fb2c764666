#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "forge_stat/error.hpp"

namespace forge_stat::inline base {

// One use of a flag on the command line.
struct FlagUse {
  std::string spelling;  // "--repeat" or "-r".
  std::string_view value;
  bool on = true;  // False for the opposite form: --no-scale, or --inherit for --no-inherit.

  // Throws Error unless the value is a whole number in this range.
  [[nodiscard]] std::int64_t number(std::int64_t least, std::int64_t most) const;
  // The same for a length of time that may have a fraction, in units of `unit_ns`.
  [[nodiscard]] std::uint64_t duration_ns(double unit_ns, std::string_view unit) const;
  [[nodiscard]] Error invalid(std::string_view wanted) const;
};

using FlagAction = std::function<void(const FlagUse&)>;

FlagAction set(bool& option);
FlagAction set(std::optional<std::string>& option);

inline constexpr bool kOurs = false;  // Flag::from_perf, for a flag that perf does not have.

// The layer that owns an option describes its flag with this, and the command line layer parses it.
struct Flag {
  std::string_view name;
  char letter = 0;
  std::string_view value;  // Its name in the help. Empty for a switch; "[NAME]" if optional.
  std::string_view help;   // Empty for a flag that is only there to be refused.
  FlagAction apply;

  // perf's flags may be shortened. Ours may not, so that a new one never breaks a script.
  bool from_perf = true;

  [[nodiscard]] bool needs_value() const { return !value.empty() && !value.starts_with('['); }
};

struct FlagSection {
  std::string_view title;
  std::vector<Flag> flags;
};

struct FileUse {
  std::string_view flag;
  std::optional<std::string> path;
};

// Throws Error if two of them name one file, so that writing one would destroy the other.
void require_distinct(const std::vector<FileUse>& files);

}  // namespace forge_stat::inline base
