#include "probe_points/marker_arguments.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"

namespace forge_stat::probe_points {
namespace {

// Empty unless the operand is the low part of a general register of x86 or arm64.
std::string kernel_register(std::string_view name) {
  const auto number_in = [&](std::size_t end) { return parse_unsigned(name.substr(1, end - 1)); };
  if (name == "sp") return "%sp";
  if (name.starts_with('x') || name.starts_with('w'))
    return number_in(name.npos).value_or(31) < 31 ? fmt::format("%x{}", name.substr(1)) : "";
  if (!name.starts_with('%') || name.size() < 3) return "";
  name.remove_prefix(1);
  if (const auto number = name[0] == 'r' ? number_in(name.find_first_of("dwb")) : std::nullopt)
    return *number >= 8 && *number <= 15 ? fmt::format("%r{}", *number) : "";
  for (const std::string_view core : words("ax bx cx dx si di bp sp")) {
    const std::string low = fmt::format("{}l", core[1] == 'x' ? core.substr(0, 1) : core);
    const bool is_wide = (name[0] == 'r' || name[0] == 'e') && name.substr(1) == core;
    if (is_wide || name == core || name == low) return fmt::format("%{}", core);
  }
  return "";
}

std::string in_memory(std::string_view offset, std::string_view base) {
  const auto bytes = offset.empty() ? std::optional<std::int64_t>(0) : parse_signed(offset);
  const std::string address = kernel_register(base);
  return bytes && !address.empty() ? fmt::format("{:+}({})", *bytes, address) : "";
}

std::string fetch_of(std::string_view operand) {
  if (const auto constant = parse_signed(operand.substr(operand.starts_with('$') ? 1 : 0)))
    return fmt::format("\\{}", *constant);
  if (operand.starts_with('[') && operand.ends_with(']')) {
    const auto parts = split(operand.substr(1, operand.size() - 2), ',');
    return parts.size() > 2 ? "" : in_memory(parts.size() == 2 ? trim(parts[1]) : "", parts[0]);
  }
  const std::size_t open = operand.find('(');
  if (open == operand.npos || !operand.ends_with(')')) return kernel_register(operand);
  return in_memory(operand.substr(0, open), operand.substr(open + 1, operand.size() - open - 2));
}

struct MarkerArgument {
  std::string fetch;
  std::string type;
};

// Each is SIZE@OPERAND, and an operand of arm64 may hold a space.
std::vector<MarkerArgument> marker_arguments(std::string_view text) {
  std::vector<MarkerArgument> arguments;
  const auto pieces = split(text, '@');
  for (std::size_t i = 1; i < pieces.size(); ++i) {
    const auto size = parse_signed(pieces[i - 1].substr(pieces[i - 1].rfind(' ') + 1)).value_or(0);
    const std::string_view operand =
        i + 1 < pieces.size() ? pieces[i].substr(0, pieces[i].rfind(' ')) : pieces[i];
    MarkerArgument& argument = arguments.emplace_back();
    for (const int bytes : {1, 2, 4, 8}) {
      if (size == bytes || size == -bytes)
        argument = {fetch_of(trim(operand)), fmt::format("{}{}", size < 0 ? 's' : 'u', 8 * bytes)};
    }
  }
  return arguments;
}

}  // namespace

std::vector<std::string> marker_fields(std::span<const std::string> sites) {
  constexpr std::size_t kMostArguments = 12;
  std::vector<std::vector<MarkerArgument>> parsed;
  for (const std::string& site : sites) parsed.push_back(marker_arguments(site));
  std::vector<std::string> fields(sites.size());
  for (std::size_t i = 0; i < kMostArguments; ++i) {
    const auto has_it = [&](const std::vector<MarkerArgument>& site) {
      return i < site.size() && !site[i].fetch.empty() && site[i].type == parsed[0][i].type;
    };
    if (!std::ranges::all_of(parsed, has_it)) continue;
    for (std::size_t site = 0; site < sites.size(); ++site)
      fields[site] +=
          fmt::format(" arg{}={}:{}", i + 1, parsed[site][i].fetch, parsed[site][i].type);
  }
  return fields;
}

}  // namespace forge_stat::probe_points
