#include "report/saved/json_field.hpp"

#include "base/escape.hpp"
#include "base/text.hpp"
#include "forge_stat/error.hpp"
#include "report/json.hpp"
#include "report/saved/saved_result.hpp"

namespace forge_stat::report {
namespace {

// Its fourth power, which the statistics need, is still a double.
constexpr double kLargestValue = 1e60;

// Done first, since the parser would build a tree many times the size of a file of brackets.
bool nests_too_deep(std::string_view text) {
  std::size_t depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char character = text[i];
    if (character == '"') in_string = !in_string;
    if (in_string) {
      if (character == '\\') ++i;
    } else if (character == '[' || character == '{') {
      if (++depth > kMaxSavedDepth) return true;
    } else if ((character == ']' || character == '}') && depth > 0) {
      --depth;
    }
  }
  return false;
}

}  // namespace

Json parse_json(std::string_view text) {
  if (trim(text).empty()) throw Error("it is empty");
  if (nests_too_deep(text)) throw Error(fmt::format("it nests deeper than {}", kMaxSavedDepth));
  try {
    // The parser would take a NUL for the end of the file.
    const std::size_t nul = text.find('\0');
    if (nul != text.npos) throw Error("it is damaged, or not JSON in UTF-8: it has a NUL byte");
    return Json::parse(text.begin(), text.end());
  } catch (const Json::exception& error) {
    constexpr std::size_t kLongestCause = 160;
    const std::string_view cause = error.what();
    throw Error("it is damaged, or not one JSON document: " +
                printable(cause.substr(cause.find("] ") + 2, kLongestCause)));
  }
}

JsonField JsonField::operator[](const char* key) const {
  if (!absent()) expect(json_->is_object(), "an object");
  const bool found = !absent() && json_->contains(key);
  return JsonField(found ? &(*json_)[key] : nullptr, path_.empty() ? key : path_ + "." + key);
}

std::vector<JsonField> JsonField::elements() const {
  expect(!absent() && json_->is_array(), "an array");
  std::vector<JsonField> all;
  for (const Json& each : *json_) all.emplace_back(&each, fmt::format("{}[{}]", path_, all.size()));
  return all;
}

std::string JsonField::text() const {
  expect(!absent() && json_->is_string(), "a string");
  return json_->get<std::string>();
}

std::vector<std::string> JsonField::texts() const {
  std::vector<std::string> all;
  for (const JsonField& element : elements()) all.push_back(element.text());
  return all;
}

std::uint64_t JsonField::whole() const {
  expect(!absent() && json_->is_number_unsigned(), "a whole number");
  return json_->get<std::uint64_t>();
}

std::vector<std::optional<long double>> JsonField::runs(double least) const {
  expect(!absent() && json_->is_array(), "an array");
  std::vector<std::optional<long double>> values;
  for (const Json& each : *json_) {
    const auto& value = values.emplace_back(
        each.is_number() ? std::optional(each.get<long double>()) : std::nullopt);
    expect(value ? *value >= least && std::abs(*value) <= kLargestValue : each.is_null(),
           "an array of measured values and nulls");
  }
  return values;
}

bool JsonField::has_value() const { return !absent() && !json_->is_null(); }
bool JsonField::is_true() const { return !absent() && json_->is_boolean() && json_->get<bool>(); }

std::optional<double> JsonField::number() const {
  if (!has_value()) return std::nullopt;
  expect(json_->is_number(), "a number");
  return json_->get<double>();
}

void JsonField::expect(bool holds, const char* what) const {
  if (holds) return;
  throw Error(absent() ? fmt::format("it is damaged: {} is missing", path_)
                       : fmt::format("it is damaged: {} is not {}", path_, what));
}

}  // namespace forge_stat::report
