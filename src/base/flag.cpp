#include "base/flag.hpp"

#include <optional>

#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace forge_stat::inline base {

std::int64_t FlagUse::number(std::int64_t least, std::int64_t most) const {
  const auto parsed = parse_signed(value);
  if (parsed && *parsed >= least && *parsed <= most) return *parsed;
  throw invalid(fmt::format("a whole number from {} to {}", least, most));
}

std::uint64_t FlagUse::duration_ns(double unit_ns, std::string_view unit) const {
  constexpr double kLongest = 1e18;
  const double ns = parse_double(value).value_or(-1) * unit_ns;
  if (ns < 0 || ns > kLongest) throw invalid(fmt::format("a number of {}, such as 1.5", unit));
  return static_cast<std::uint64_t>(2 * ns + 1) / 2;
}

FlagAction set(bool& option) {
  return [&option](const FlagUse& use) { option = use.on; };
}

FlagAction set(std::optional<std::string>& option) {
  return [&option](const FlagUse& use) { option = use.value; };
}

Error FlagUse::invalid(std::string_view wanted) const {
  return Error(fmt::format("{} takes {}, not {}", spelling, wanted, quote(value)));
}

void require_distinct(const std::vector<FileUse>& files) {
  for (auto one = files.begin(); one != files.end(); ++one) {
    for (auto other = one + 1; other != files.end(); ++other) {
      if (!one->path || !other->path || !same_file(*one->path, *other->path)) continue;
      throw Error(fmt::format("{} and {} name the same file, {}: each needs a file of its own",
                              one->flag, other->flag, quote(*one->path)));
    }
  }
}

}  // namespace forge_stat::inline base
