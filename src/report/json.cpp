#include "report/json.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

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

void JsonWriter::start_line() {
  pending_ += '\n';
  pending_.append(2 * closings_.size(), ' ');
}

void JsonWriter::start_entry(std::string_view key) {
  constexpr std::size_t kPieceBytes = std::size_t{64} << 10;
  if (pending_.size() >= kPieceBytes) output_(std::exchange(pending_, {}));
  if (closings_.empty()) return;
  if (!std::exchange(empty_, false)) pending_ += ',';
  start_line();
  if (closings_.back() == '}') pending_ += json_text(key) + ": ";
}

void JsonWriter::open(std::string_view key, char opening, char closing) {
  start_entry(key);
  pending_ += opening;
  closings_ += closing;
  empty_ = true;
}

void JsonWriter::close() {
  const char closing = closings_.back();
  closings_.pop_back();
  if (!std::exchange(empty_, false)) start_line();
  pending_ += closing;
  if (closings_.empty()) output_(std::exchange(pending_, {}) + '\n');
}

void JsonWriter::add(std::string_view key, Json value, const LongLists& lists) {
  if (const auto list = std::ranges::find(lists, key, &LongList::key); list != lists.end()) {
    open(key, '[', ']');
    for (std::size_t index = 0; index < list->size; ++index) add("", list->item(index));
    return close();
  }
  start_entry(key);
  // A newline inside a string is escaped, so each one here is layout.
  for (const char byte : json_text(std::move(value))) {
    if (byte == '\n') {
      start_line();
    } else {
      pending_ += byte;
    }
  }
}

}  // namespace forge_stat::report
