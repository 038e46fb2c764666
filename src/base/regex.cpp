#include "base/regex.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/text.hpp"

namespace forge_stat::inline base {
namespace {

constexpr std::size_t kLongestRegex = 4096;
constexpr std::size_t kMostRegexGrowth = 256;
constexpr std::size_t kDeepestRegex = 8;

// A part of a pattern, once its repetitions are written out.
struct RegexExtent {
  std::size_t size = 0;
  std::size_t depth = 0;
};

// The position of the ] that closes the [ at `at`.
std::size_t end_of_brackets(std::string_view pattern, std::size_t at) {
  at += pattern.substr(at).starts_with("[^") ? 2 : 1;
  for (const std::size_t first = at; at < pattern.size() && (pattern[at] != ']' || at == first);
       ++at) {
    const std::string_view next = pattern.substr(at, 2);
    if (next == "[:" || next == "[." || next == "[=")
      at = std::min(pattern.find(std::string{next[1], ']'}, at + 2), pattern.size()) + 1;
  }
  return at;
}

// For "{2}", "{2,5}" or "{2,}" at `at`, which is moved to the closing brace.
std::size_t copies_in_braces(std::string_view pattern, std::size_t& at) {
  const std::size_t open = std::exchange(at, std::min(pattern.find('}', at), pattern.size()));
  std::uint64_t most = 1;
  for (const std::string_view bound : split(pattern.substr(open + 1, at - open - 1), ',')) {
    most = bound.empty() ? most + 1 : std::max(most, parse_unsigned(bound).value_or(kLongestRegex));
  }
  return std::min<std::uint64_t>(most, kLongestRegex);
}

bool is_within_limits(std::string_view pattern) {
  std::vector<RegexExtent> open(1);  // The groups around this place.
  RegexExtent last;                  // What a repetition here would repeat.
  std::size_t growth = 0;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const char next = pattern[at];
    std::size_t added = 1;
    if (next == '(') {
      open.emplace_back();
    } else if (next == ')' && open.size() > 1) {
      last = {open.back().size, open.back().depth + 1};
      added = last.size;
      open.pop_back();
    } else if (next == '{' || next == '+' || next == '*' || next == '?') {
      std::size_t copies = next == '+' ? 2 : 1;
      if (next == '{') copies = copies_in_braces(pattern, at);
      added = last.size * (copies - 1);
      growth += added;
      last = {last.size + added, last.depth + 1};
    } else {
      if (next == '[') at = end_of_brackets(pattern, at);
      if (next == '\\' && parse_unsigned(pattern.substr(++at, 1))) return false;
      last = {1, 0};
    }
    open.back() = {open.back().size + added, std::max(open.back().depth, last.depth)};
    if (growth > kMostRegexGrowth || std::max(last.depth, open.size()) > kDeepestRegex)
      return false;
  }
  return pattern.size() <= kLongestRegex;
}

}  // namespace

std::optional<Regex> Regex::compile(const std::string& pattern) {
  auto compiled = std::make_unique<regex_t>();
  if (!is_within_limits(pattern) ||
      regcomp(compiled.get(), pattern.c_str(), REG_EXTENDED | REG_NOSUB) != 0) {
    return std::nullopt;
  }
  Regex regex;
  regex.compiled_.reset(compiled.release(), [](regex_t* done) {
    regfree(done);
    delete done;
  });
  return regex;
}

bool Regex::matches(const std::string& text) const {
  return regexec(compiled_.get(), text.c_str(), 0, nullptr, 0) == 0;
}

}  // namespace forge_stat::inline base
