#include "report/json_writer.hpp"

#include "base/text.hpp"

namespace forge_stat::impl {
namespace {

constexpr std::size_t kLongestJsonLine = 320;

Json bracketed(char open, const std::vector<std::string>& parts, char close) {
  const std::string flat = join(parts, ", ");
  if (flat.size() <= kLongestJsonLine && flat.find('\n') == std::string::npos) {
    return Json::raw(open + flat + close);
  }
  std::string text(1, open);
  const std::string stacked = join(parts, ",\n");
  for (const std::string_view line : split(stacked, '\n')) text += fmt::format("\n  {}", line);
  return Json::raw(text + '\n' + close);
}

}  // namespace

Json Json::raw(std::string text) {
  Json json;
  json.text_ = std::move(text);
  return json;
}

Json Json::object(const std::vector<Member>& members) {
  std::vector<std::string> parts;
  parts.reserve(members.size());
  for (const auto& [key, value] : members) parts.push_back(json_string(key) + ": " + value.text_);
  return bracketed('{', parts, '}');
}

Json Json::array(const std::vector<Json>& elements) {
  std::vector<std::string> parts;
  parts.reserve(elements.size());
  for (const Json& element : elements) parts.push_back(element.text_);
  return bracketed('[', parts, ']');
}

}  // namespace forge_stat::impl
