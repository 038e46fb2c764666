#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/escape.hpp"
#include "base/format.hpp"

namespace forge_stat::impl {

// The text of one JSON value. Anything that fits a line is written on one.
class Json {
 public:
  struct Member;

  Json() : text_("null") {}
  Json(std::string_view text) : text_(json_string(text)) {}
  Json(const std::string& text) : text_(json_string(text)) {}
  Json(const char* text) : text_(json_string(text)) {}

  template <typename Number>
    requires std::is_arithmetic_v<Number> || std::is_same_v<Number, __int128_t>
  Json(Number number) : text_(fmt::format("{}", number)) {}

  template <typename Value>
  Json(const std::optional<Value>& value) : Json(value ? Json(*value) : Json()) {}

  // `text` must be valid JSON.
  static Json raw(std::string text);
  static Json object(const std::vector<Member>& members);
  static Json array(const std::vector<Json>& elements);

  // An array of convert(item) for each item.
  template <typename Items, typename Convert>
  static Json array(const Items& items, Convert convert) {
    std::vector<Json> elements;
    elements.reserve(items.size());
    for (const auto& item : items) elements.emplace_back(convert(item));
    return array(elements);
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

struct Json::Member {
  std::string_view key;
  Json value;
};

}  // namespace forge_stat::impl
