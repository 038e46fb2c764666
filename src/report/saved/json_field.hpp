#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/format.hpp"
#include "forge_stat/error.hpp"
#include "report/json.hpp"

namespace forge_stat::report {

// A value in a document, which may be absent, and the path to it. Asking for a type that it does
// not have throws an Error that gives the path.
class JsonField {
 public:
  explicit JsonField(const nlohmann::json* json, std::string path = "")
      : json_(json), path_(std::move(path)) {}

  [[nodiscard]] bool absent() const { return json_ == nullptr; }

  JsonField operator[](const char* key) const {
    if (!absent()) expect(json_->is_object(), "an object");
    const bool found = !absent() && json_->contains(key);
    return JsonField(found ? &(*json_)[key] : nullptr, path_.empty() ? key : path_ + "." + key);
  }

  [[nodiscard]] std::vector<JsonField> elements() const {
    expect(!absent() && json_->is_array(), "an array");
    std::vector<JsonField> all;
    for (const nlohmann::json& each : *json_)
      all.emplace_back(&each, fmt::format("{}[{}]", path_, all.size()));
    return all;
  }

  [[nodiscard]] std::string text() const {
    expect(!absent() && json_->is_string(), "a string");
    return json_->get<std::string>();
  }

  [[nodiscard]] std::vector<std::string> texts() const {
    std::vector<std::string> all;
    for (const JsonField& element : elements()) all.push_back(element.text());
    return all;
  }

  [[nodiscard]] std::uint64_t whole() const {
    expect(!absent() && json_->is_number_unsigned(), "a whole number");
    return json_->get<std::uint64_t>();
  }

  // Null, or a number from `least` up to a size that statistics can take.
  [[nodiscard]] std::optional<long double> measured(double least) const {
    expect(!absent() && is_measured(*json_, least), "a measured value or null");
    return json_->is_null() ? std::nullopt : std::optional(json_->get<long double>());
  }

  // An array of those.
  [[nodiscard]] std::vector<std::optional<long double>> runs(double least) const {
    expect(!absent() && json_->is_array(), "an array");
    std::vector<std::optional<long double>> values;
    for (const nlohmann::json& each : *json_) {
      expect(is_measured(each, least), "an array of measured values and nulls");
      values.push_back(JsonField(&each).measured(least));
    }
    return values;
  }

  [[nodiscard]] std::string text_or_empty() const { return absent() ? "" : text(); }
  [[nodiscard]] std::uint64_t whole_or_zero() const { return absent() ? 0 : whole(); }
  [[nodiscard]] std::vector<JsonField> elements_or_none() const {
    return absent() ? std::vector<JsonField>() : elements();
  }

  // For values that only inform. People edit these files, so one of another type counts as absent.
  [[nodiscard]] bool is(nlohmann::json::value_t type) const {
    return !absent() && json_->type() == type;
  }
  [[nodiscard]] std::optional<std::uint64_t> whole_if_any() const {
    return is(nlohmann::json::value_t::number_unsigned) ? std::optional(whole()) : std::nullopt;
  }
  [[nodiscard]] std::string text_if_any() const {
    return is(nlohmann::json::value_t::string) ? text() : "";
  }
  [[nodiscard]] std::vector<JsonField> elements_if_any() const {
    return is(nlohmann::json::value_t::array) ? elements() : std::vector<JsonField>();
  }
  [[nodiscard]] std::vector<std::string> keys_if_any() const {
    std::vector<std::string> keys;
    if (!is(nlohmann::json::value_t::object)) return keys;
    for (auto each = json_->begin(); each != json_->end(); ++each) keys.push_back(each.key());
    return keys;
  }
  [[nodiscard]] std::optional<double> number_if_any() const {
    return !absent() && json_->is_number() ? std::optional(json_->get<double>()) : std::nullopt;
  }
  [[nodiscard]] bool is_true() const {
    return !absent() && json_->is_boolean() && json_->get<bool>();
  }

  void expect(bool holds, const char* what) const {
    if (holds) return;
    throw Error(absent() ? fmt::format("it is damaged: {} is missing", path_)
                         : fmt::format("it is damaged: {} is not {}", path_, what));
  }

 private:
  // Its fourth power, which the statistics need, is still a double.
  static constexpr double kLargestValue = 1e60;

  static bool is_measured(const nlohmann::json& json, double least) {
    return json.is_null() ||
           (json.is_number() && json >= least && std::abs(json.get<double>()) <= kLargestValue);
  }

  const nlohmann::json* json_;
  std::string path_;
};

}  // namespace forge_stat::report
