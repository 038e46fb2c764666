#pragma once

#include <charconv>
#include <string_view>

// Helpers for parsing text. They run several times for each of millions of lines, so they are
// inline. Each take function consumes what it recognises, and returns whether it did.
namespace forge_stat::trace::scan {

inline bool is_blank(char c) { return c == ' ' || c == '\t'; }
inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

inline std::string_view skip_blanks(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  return text;
}

inline std::string_view drop_last_blanks(std::string_view text) {
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

inline bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// Consumes leading blanks even if `prefix` does not follow.
inline bool take_token(std::string_view& text, std::string_view prefix) {
  text = skip_blanks(text);
  return take(text, prefix);
}

template <int Base = 10, typename Number>
bool take_number(std::string_view& text, Number& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, Base);
  if (error != std::errc{}) return false;
  text.remove_prefix(end - text.data());
  return true;
}

}  // namespace forge_stat::trace::scan
