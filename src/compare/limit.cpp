#include "compare/limit.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace forge_stat::compare {
namespace {

enum class Dimension : std::uint8_t { number, time, size, energy };

struct Unit {
  Dimension dimension;
  double size;
  std::string_view spellings;
};

constexpr std::array kUnits{
    Unit{Dimension::number, 1e3, "k K"},      Unit{Dimension::number, 1e6, "M"},
    Unit{Dimension::number, 1e9, "G"},        Unit{Dimension::number, 1e12, "T"},
    Unit{Dimension::time, 1, "ns"},           Unit{Dimension::time, 1e3, "us µs"},
    Unit{Dimension::time, 1e6, "ms msec"},    Unit{Dimension::time, 1e9, "s sec"},
    Unit{Dimension::time, 60e9, "min"},       Unit{Dimension::size, 1, "B bytes"},
    Unit{Dimension::size, 0x1p10, "k K KiB"}, Unit{Dimension::size, 0x1p20, "M MiB"},
    Unit{Dimension::size, 0x1p30, "G GiB"},   Unit{Dimension::size, 0x1p40, "T TiB"},
    Unit{Dimension::size, 1e3, "kB KB"},      Unit{Dimension::size, 1e6, "MB"},
    Unit{Dimension::size, 1e9, "GB"},         Unit{Dimension::size, 1e12, "TB"},
    Unit{Dimension::energy, 1e-3, "mJ"},      Unit{Dimension::energy, 1, "J Joules"},
    Unit{Dimension::energy, 1e3, "kJ"}};

const Unit* find_unit(std::string_view spelling, std::optional<Dimension> dimension = {}) {
  const auto* const found = std::ranges::find_if(kUnits, [&](const Unit& unit) {
    return unit.dimension == dimension.value_or(unit.dimension) &&
           std::ranges::count(words(unit.spellings), spelling) > 0;
  });
  return found == kUnits.end() ? nullptr : found;
}

// An event's unit that we do not know is counted like a plain number.
Unit unit_of_event(std::string_view spelling) {
  const Unit* unit = find_unit(spelling);
  return unit != nullptr && unit->dimension != Dimension::number ? *unit
                                                                 : Unit{Dimension::number, 1, ""};
}

}  // namespace

std::optional<Limit> Limit::parse(std::string_view text) {
  const std::size_t end = text.find_last_of("0123456789.") + 1;
  const std::optional<double> amount = parse_double(text.substr(0, end));
  const std::string_view rest = trim(text.substr(end));
  if (!amount || text.find_first_of("+-") == 0 || (!rest.empty() && find_unit(rest) == nullptr))
    return std::nullopt;
  return Limit{*amount, std::string(rest)};
}

std::optional<double> Limit::in(std::string_view unit) const {
  const Unit own = unit_of_event(unit);
  // Times are shown in several units, so a bare number could mean any of them.
  if (suffix.empty())
    return own.dimension == Dimension::time && number != 0 ? std::nullopt : std::optional(number);
  const Unit* typed = find_unit(suffix, own.dimension);
  if (typed == nullptr) return std::nullopt;
  return number * typed->size / own.size;
}

const char* limit_advice(std::string_view unit) {
  const Dimension dimension = unit_of_event(unit).dimension;
  if (dimension == Dimension::time) return "is a time, so its limit takes ns, us, ms, s or min";
  if (dimension == Dimension::size) return "is a size, so its limit takes B, K, M, G or T";
  return dimension == Dimension::energy
             ? "is an energy, so its limit takes mJ, J or kJ"
             : "is a number, so its limit takes no unit but k, M, G or T";
}

}  // namespace forge_stat::compare
