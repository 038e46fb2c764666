#include "trace/import/perf_script/payload_parser.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/format.hpp"
#include "trace/scan.hpp"

namespace forge_stat::trace {
namespace {

struct KeyValuePosition {
  std::string_view key;  // Empty if there is no further pair.
  std::size_t start = 0;
  std::size_t value = 0;
};

bool is_key_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || scan::is_digit(c);
}

bool can_precede_key(char c) { return scan::is_blank(c) || c == ',' || c == '[' || c == '('; }

KeyValuePosition find_pair(std::string_view text, std::size_t from, char sign) {
  for (std::size_t at = text.find(sign, from); at != std::string_view::npos;
       at = text.find(sign, at + 1)) {
    std::size_t start = at;
    while (start > from && is_key_character(text[start - 1])) --start;
    if (start == at || at - start > PayloadParser::kMaxKeyBytes || scan::is_digit(text[start])) {
      continue;
    }
    if (start == 0 || can_precede_key(text[start - 1])) {
      return {text.substr(start, at - start), start, at + 1};
    }
  }
  return {{}, text.size(), text.size()};
}

// -F +ip, +addr and others print after the fields. Most start with a number in 16 columns.
std::string_view before_sample_columns(std::string_view value) {
  constexpr std::size_t kColumnWidth = 16;
  if (value.size() <= kColumnWidth) return value;
  value = value.substr(0, value.find(" ABI:"));
  for (std::size_t gap = value.find(' '); gap != std::string_view::npos;) {
    const std::size_t start = std::min(value.find_first_not_of(' ', gap), value.size());
    const std::size_t end = std::min(value.find(' ', start), value.size());
    const bool hexadecimal = value.find_first_not_of("0123456789abcdef", start) >= end;
    if (hexadecimal && end - gap >= kColumnWidth) return value.substr(0, gap);
    gap = value.find(' ', end);
  }
  return value;
}

// The text from one pair's = or : to the next pair, without commas and brackets around pairs.
std::string_view value_between(std::string_view text, const KeyValuePosition& pair,
                               const KeyValuePosition& next) {
  std::string_view value = text.substr(pair.value, next.start - pair.value);
  if (next.key.empty()) value = before_sample_columns(value);
  if (!next.key.empty() && (value.ends_with('[') || value.ends_with('('))) value.remove_suffix(1);
  value = scan::drop_last_blanks(value);
  if (value.ends_with(',')) value.remove_suffix(1);
  for (const std::string_view brackets : {"[]", "()"}) {
    if (value.ends_with(brackets[1]) && value.find(brackets[0]) == std::string_view::npos) {
      value.remove_suffix(1);
    }
  }
  return value;
}

FieldValue infer_field_value(std::string_view text) {
  using Kind = FieldValue::Kind;
  if (text == "(nil)") return {Kind::address, 0, {}};
  if (text == "true" || text == "false")
    return {Kind::unsigned_number, text[0] == 't' ? 1U : 0, {}};
  std::string_view rest = text;
  FieldValue value;
  if (scan::take(rest, "0x")) {
    if (scan::take_number<16>(rest, value.number)) value.kind = Kind::address;
  } else if (std::int64_t negative = 0; rest.starts_with('-')) {
    if (scan::take_number(rest, negative)) value.kind = Kind::signed_number;
    value.number = static_cast<std::uint64_t>(negative);
  } else if (scan::take_number(rest, value.number)) {
    value.kind = Kind::unsigned_number;
  }
  // A unit or a remark may follow: "5 [ns]".
  const bool alone = rest.empty() || scan::is_blank(rest.front());
  return value.is_number() && alone ? value : FieldValue{Kind::text, 0, text};
}

// Arguments are all printed in hexadecimal, so only the magnitude tells a pointer from a count.
FieldValue infer_syscall_argument(std::string_view text) {
  FieldValue value = infer_field_value(scan::skip_blanks(text));
  const bool like_pointer = value.number >> 32 != 0 && value.number >> 56 == 0;
  if (value.kind == FieldValue::Kind::address && !like_pointer) {
    value.kind = FieldValue::Kind::unsigned_number;
  }
  return value;
}

}  // namespace

PayloadParser::PayloadParser(const EventType& event, std::string_view first)
    : system_call_(event.name.starts_with("syscalls:sys_enter_")) {
  if (!event.tracepoint) return;
  std::vector<PayloadPattern> patterns = PayloadPattern::all_for(event);
  for (const auto fit : {PayloadPattern::Fit::exact, PayloadPattern::Fit::loose}) {
    for (PayloadPattern& pattern : patterns) {
      const std::vector<std::string_view> names = pattern.field_names();
      values_.resize(names.size());
      if (!match(pattern, first, fit)) continue;
      for (const std::string_view name : names) keys_.push_back({std::string(name)});
      pattern_ = std::move(pattern);
      return;
    }
  }
  unexpected_form_ = !patterns.empty();
  learn_keys(first);
  lacks_fields_ = keys_.empty() && !system_call_;  // A system call may have no arguments.
  values_.resize(keys_.size());
}

void PayloadParser::learn_keys(std::string_view payload) {
  const char sign = system_call_ ? ':' : '=';
  for (KeyValuePosition pair = find_pair(payload, 0, sign); !pair.key.empty();
       pair = find_pair(payload, pair.value, sign)) {
    if (index_of(pair.key, 0) < keys_.size()) continue;
    if (keys_.size() == kMaxFields) {
      throw Error(fmt::format("an event has more than {} fields", kMaxFields));
    }
    const bool names = pair.key.ends_with("comm") || pair.key.ends_with("name");
    keys_.push_back({std::string(pair.key), names && !system_call_});
  }
}

std::vector<Field> PayloadParser::fields() const {
  std::vector<Field> fields;
  fields.reserve(keys_.size());
  for (const Key& key : keys_) {
    fields.push_back({key.name, Field::Kind::parsed, static_cast<std::uint32_t>(fields.size())});
  }
  return fields;
}

bool PayloadParser::match(PayloadPattern& pattern, std::string_view payload,
                          PayloadPattern::Fit fit) {
  if (pattern.match(payload, fit, values_)) return true;
  if (payload.find('\t') == std::string_view::npos) return false;
  without_tabs_ = payload;
  std::ranges::replace(without_tabs_, '\t', ' ');
  return pattern.match(without_tabs_, fit, values_);
}

bool PayloadParser::parse(std::string_view payload) {
  if (pattern_) {
    return match(*pattern_, payload, PayloadPattern::Fit::exact) ||
           match(*pattern_, payload, PayloadPattern::Fit::loose);
  }
  if (!keys_.empty()) parse_pairs(payload);
  return true;
}

bool PayloadParser::is_complete(std::string_view payload) {
  if (!parse(payload)) return false;
  if (values_.empty()) return payload.empty() || !unexpected_form_;
  const FieldValue& last = values_.back();
  return !unexpected_form_ && (last.is_number() || !last.text.empty());
}

// Tries the index `likely` first. Returns the number of keys if there is no such key.
std::size_t PayloadParser::index_of(std::string_view key, std::size_t likely) const {
  if (likely < keys_.size() && keys_[likely].name == key) return likely;
  return std::ranges::find(keys_, key, &Key::name) - keys_.begin();
}

void PayloadParser::parse_pairs(std::string_view payload) {
  std::ranges::fill(values_, FieldValue{});
  const char sign = system_call_ ? ':' : '=';
  std::size_t likely = 0;
  for (KeyValuePosition pair = find_pair(payload, 0, sign), next; !pair.key.empty(); pair = next) {
    next = find_pair(payload, pair.value, sign);
    const std::size_t index = index_of(pair.key, likely);
    if (index == keys_.size() || values_[index].kind != FieldValue::Kind::missing) continue;
    likely = index + 1;
    if (keys_[index].always_text) {
      while (!next.key.empty() && index_of(next.key, likely) == keys_.size()) {
        next = find_pair(payload, next.value, sign);
      }
      values_[index] = {FieldValue::Kind::text, 0, value_between(payload, pair, next)};
    } else {
      const std::string_view text = value_between(payload, pair, next);
      values_[index] = system_call_ ? infer_syscall_argument(text) : infer_field_value(text);
    }
  }
}

}  // namespace forge_stat::trace
