#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "result/section.hpp"

// What is not known is null.
template <typename Value>
struct nlohmann::adl_serializer<std::optional<Value>> {
  static void to_json(ordered_json& json, const std::optional<Value>& value) {
    json = value ? ordered_json(*value) : ordered_json();
  }
};

namespace forge_stat::report {

// An array of convert(item) for each item.
template <typename Items, typename Convert>
Json json_array(const Items& items, Convert convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

inline Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

// A section that keeps a report, and shows it with these two functions.
template <typename Report, auto to_text, auto to_json>
class ReportSection final : public Section {
 public:
  ReportSection(std::string_view key, Report report) : key_(key), report_(std::move(report)) {}
  [[nodiscard]] std::string_view key() const override { return key_; }
  [[nodiscard]] std::string text() const override { return to_text(report_); }
  [[nodiscard]] Json json() const override { return to_json(report_); }

 private:
  std::string key_;
  Report report_;
};

template <auto to_text, auto to_json, typename Report>
SectionPtr make_section(std::string_view key, Report report) {
  return std::make_shared<ReportSection<Report, to_text, to_json>>(key, std::move(report));
}

// Bytes that are not UTF-8 become U+FFFD. A whole number never has a fraction, since a
// script may read it into an integer. An `indent` of -1 gives one line.
std::string json_text(Json document, int indent = 2);

}  // namespace forge_stat::report
