#include "tables/pattern.hpp"

#include <regex.h>

#include <algorithm>
#include <string>

#include "base/format.hpp"
#include "base/text.hpp"
#include "tables/place.hpp"

namespace forge_stat::tables {
namespace {

constexpr std::string_view kRepeats = "*+?";

// regcomp() takes exponential time or memory over some patterns. No table needs any of those.
bool is_cheap(std::string_view pattern) {
  int depth = 0;
  char last = '(';
  for (const char c : pattern) {
    depth += static_cast<int>(c == '(') - static_cast<int>(c == ')');
    if (depth < 0 || depth > kMaxPatternDepth || c < ' ' || c > '~') return false;
    if (c == '{' || c == '\\' || c == '$' || (c == '^' && last != '[')) return false;
    const bool after_repeat = kRepeats.find(last) != kRepeats.npos;
    if (kRepeats.find(c) != kRepeats.npos && (after_repeat || (last == ')' && c != '?'))) {
      return false;
    }
    last = c;
  }
  return pattern.size() <= kMaxPatternBytes;
}

// What every match starts with. Comparing that first saves compiling most rows of a mapfile.
std::string_view literal_start(std::string_view pattern) {
  int depth = 0;
  for (const char c : pattern) {
    depth += static_cast<int>(c == '(') - static_cast<int>(c == ')');
    if (c == '|' && depth == 0) return "";
  }
  const std::size_t end = pattern.find_first_of(".[(*+?");
  const bool repeats =
      end != pattern.npos && end > 0 && kRepeats.find(pattern[end]) != kRepeats.npos;
  return pattern.substr(0, repeats ? end - 1 : end);
}

std::string_view without_prefix(std::string_view text, std::string_view prefix) {
  return text.substr(text.starts_with(prefix) ? prefix.size() : 0);
}

// Units are numbered in decimal, or named after their address in hexadecimal.
bool is_unit_number(std::string_view suffix, bool needs_underscore) {
  const std::string_view number = without_prefix(suffix, "_");
  if (number.size() == suffix.size() && needs_underscore) return false;
  const bool may_be_address = number.size() > 2 && number.size() < suffix.size();
  return number.find_first_of("0123456789") != number.npos &&
         number.find_first_not_of(may_be_address ? "0123456789abcdef_" : "0123456789_") ==
             number.npos;
}

}  // namespace

bool matches_wholly(std::string_view pattern, std::string_view text) {
  if (!is_cheap(pattern)) {
    throw Error(fmt::format("the pattern {} is too long or too complex", excerpt(pattern)));
  }
  const std::string_view start = literal_start(pattern);
  if (start.size() == pattern.size()) return text == pattern;
  if (!text.starts_with(start)) return false;
  regex_t compiled;
  if (regcomp(&compiled, fmt::format("^({})$", pattern).c_str(), REG_EXTENDED | REG_NOSUB) != 0) {
    throw Error(excerpt(pattern) + " is not a regular expression");
  }
  const bool matched = regexec(&compiled, std::string(text).c_str(), 0, nullptr, 0) == 0;
  regfree(&compiled);
  return matched;
}

void check_pattern(std::string_view pattern) { matches_wholly(pattern, literal_start(pattern)); }

bool pmu_matches(std::string_view table_pmu, std::string_view name) {
  table_pmu = without_prefix(table_pmu, "uncore_");
  name = without_prefix(name, "uncore_");
  for (std::size_t comma = 0; (comma = table_pmu.find(',')) != table_pmu.npos;) {
    if (!name.starts_with(table_pmu.substr(0, comma))) return false;
    name.remove_prefix(std::min(name.find_first_not_of("0123456789_", comma), name.size()));
    table_pmu.remove_prefix(comma + 1);
  }
  if (table_pmu.empty() || !name.starts_with(table_pmu)) return false;
  const bool ends_in_digit = table_pmu.back() >= '0' && table_pmu.back() <= '9';
  return name == table_pmu || is_unit_number(name.substr(table_pmu.size()), ends_in_digit);
}

}  // namespace forge_stat::tables
