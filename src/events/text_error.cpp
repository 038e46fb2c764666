#include "events/text_error.hpp"

#include <algorithm>
#include <functional>

#include "base/arithmetic.hpp"
#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace forge_stat::events {
namespace {

constexpr std::size_t kContextBytes = 36;
constexpr std::size_t kPlaceBytes = 64;

std::size_t columns(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](char c) { return (c & 0xc0) != 0x80; });
}

bool lies_within(std::string_view part, std::string_view whole) {
  const std::less_equal<> in_order;
  return in_order(whole.data(), part.data()) &&
         in_order(part.data() + part.size(), whole.data() + whole.size());
}

}  // namespace

Error point_at_error(std::string_view text, const EventTextError& bad) {
  const std::string_view place =
      (lies_within(bad.place, text) ? bad.place : text).substr(0, kPlaceBytes);
  const std::size_t begin = place.data() - text.data();
  const std::size_t from = minus_or_zero(begin, kContextBytes);
  const std::string_view rest = text.substr(begin + place.size());

  const std::string before = (from > 0 ? "..." : "") + printable(text.substr(from, begin - from));
  const std::string marked = printable(place);
  const std::string after =
      printable(rest.substr(0, kContextBytes)) + (rest.size() > kContextBytes ? "..." : "");
  std::string caret = std::string(columns(before), ' ') + '^';
  if (!marked.empty()) caret.append(columns(marked) - 1, '~');
  const std::string_view hint = bad.hint.what();
  return Error(fmt::format("{}\n  {}{}{}\n  {}{}{}", bad.what(), before, marked, after, caret,
                           hint.empty() ? "" : " ", hint));
}

std::string suggest(std::string_view typed, std::span<const std::string> candidates,
                    std::string_view otherwise) {
  const auto nearest = nearest_name(typed, candidates);
  return nearest ? fmt::format("did you mean {}?", quote(*nearest)) : std::string(otherwise);
}

std::string brief(std::string_view text) {
  if (text.size() <= kPlaceBytes) return quote(text);
  return quote(fmt::format("{}...", text.substr(0, kPlaceBytes)));
}

}  // namespace forge_stat::events
