#include "report/json.hpp"

#include <cmath>

#include "base/escape.hpp"

namespace forge_stat::report {
namespace {

void drop_empty_fractions(Json& json) {
  if (json.is_structured()) {
    for (Json& element : json) drop_empty_fractions(element);
  } else if (json.is_number_float() && std::abs(json.get<double>()) < 1e16) {
    const auto whole = json.get<std::int64_t>();
    if (static_cast<double>(whole) == json.get<double>()) json = whole;
  }
}

}  // namespace

std::string json_text(Json document, int indent) {
  drop_empty_fractions(document);
  return printable_json(document.dump(indent, ' ', false, Json::error_handler_t::replace));
}

}  // namespace forge_stat::report
