#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <type_traits>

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

// A section that keeps a report, and shows it with these functions.
template <typename Report, auto to_text, auto to_json, auto to_lists>
class ReportSection final : public Section {
 public:
  ReportSection(std::string_view key, Report report) : key_(key), report_(std::move(report)) {}
  [[nodiscard]] std::string_view key() const override { return key_; }
  [[nodiscard]] std::string text() const override { return to_text(report_); }
  [[nodiscard]] Json json() const override { return to_json(report_); }
  [[nodiscard]] LongLists long_lists() const override {
    if constexpr (std::is_null_pointer_v<decltype(to_lists)>) {
      return {};
    } else {
      return to_lists(report_);
    }
  }

 private:
  std::string key_;
  Report report_;
};

template <auto to_text, auto to_json, auto to_lists = nullptr, typename Report>
SectionPtr make_section(std::string_view key, Report report) {
  return std::make_shared<ReportSection<Report, to_text, to_json, to_lists>>(key,
                                                                             std::move(report));
}

// Bytes that are not UTF-8 become U+FFFD. A whole number never has a fraction, since a
// script may read it into an integer. An `indent` of -1 gives one line.
std::string json_text(Json document, int indent = 2);

// Writes an object as json_text() would, but in pieces, so that it is never in memory as a whole.
class JsonWriter {
 public:
  explicit JsonWriter(std::function<void(std::string_view)> output) : output_(std::move(output)) {}

  // `key` is ignored for the outermost. Closing that writes the rest, and ends the line.
  void open_object(std::string_view key = "") { open(key, '{', '}'); }
  void close();

  // Adds the member, or else the one of `lists` that has its key.
  void add(std::string_view key, Json value, const LongLists& lists = {});

 private:
  void open(std::string_view key, char opening, char closing);
  void start_entry(std::string_view key);
  void start_line();

  std::function<void(std::string_view)> output_;
  std::string pending_;
  std::string closings_;  // Of the objects and arrays that are open.
  bool empty_ = true;     // The innermost has no entry yet.
};

}  // namespace forge_stat::report
