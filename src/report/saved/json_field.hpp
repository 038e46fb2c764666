#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "result/section.hpp"

namespace forge_stat::report {

// Throws Error unless the text is one JSON document, nested no deeper than kMaxSavedDepth.
Json parse_json(std::string_view text);

// A value in a document, which may be absent, and the path to it. Asking for a type that it does
// not have throws an Error that gives the path.
class JsonField {
 public:
  explicit JsonField(const Json* json, std::string path = "")
      : json_(json), path_(std::move(path)) {}

  [[nodiscard]] bool absent() const { return json_ == nullptr; }
  JsonField operator[](const char* key) const;
  [[nodiscard]] std::vector<JsonField> elements() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::vector<std::string> texts() const;
  [[nodiscard]] std::uint64_t whole() const;
  // An array of nulls, and of numbers from `least` up to a size that statistics can take.
  [[nodiscard]] std::vector<std::optional<long double>> runs(double least) const;

  // These take an absent or a null value for empty, zero or false.
  [[nodiscard]] bool has_value() const;
  [[nodiscard]] std::string text_or_empty() const { return has_value() ? text() : ""; }
  [[nodiscard]] std::uint64_t whole_or_zero() const { return has_value() ? whole() : 0; }
  [[nodiscard]] std::vector<JsonField> elements_or_none() const {
    return has_value() ? elements() : std::vector<JsonField>();
  }
  [[nodiscard]] std::optional<double> number() const;
  [[nodiscard]] bool is_true() const;

  void expect(bool holds, const char* what) const;

 private:
  const Json* json_;
  std::string path_;
};

}  // namespace forge_stat::report
