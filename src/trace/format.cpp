#include "trace/format.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "trace/address_fields.hpp"
#include "trace/scan.hpp"

namespace forge_stat::trace {
namespace {

constexpr std::size_t kMaxStateLetters = 64;
constexpr std::size_t kMaxStateLetterBytes = 16;
constexpr int kMaxConstantNesting = 32;

// Consumes the text up to and including the next `end`, and returns what preceded it, trimmed.
std::string_view take_until(std::string_view& text, char end) {
  const std::size_t size = std::min(text.find(end), text.size());
  const std::string_view piece = text.substr(0, size);
  text.remove_prefix(std::min(size + 1, text.size()));
  return trim(piece);
}

// Evaluates the C constants that the kernel's macros leave in `print fmt`: ((1 | 2) + 1) << 1.
class ConstantExpression {
 public:
  static std::optional<std::uint64_t> at_start_of(std::string_view text) {
    ConstantExpression constant(text);
    const std::uint64_t value = constant.bitwise_or(0);
    return constant.ok_ ? std::optional(value) : std::nullopt;
  }

 private:
  explicit ConstantExpression(std::string_view text) : rest_(text) {}

  bool take(std::string_view token) { return ok_ && scan::take_token(rest_, token); }

  std::uint64_t bitwise_or(int depth) {
    std::uint64_t value = shift(depth);
    while (take("|")) value |= shift(depth);
    return value;
  }

  std::uint64_t shift(int depth) {
    std::uint64_t value = sum(depth);
    while (take("<<")) {
      const std::uint64_t places = sum(depth);
      value = places < 64 ? value << places : 0;
    }
    return value;
  }

  std::uint64_t sum(int depth) {
    std::uint64_t value = operand(depth);
    while (true) {
      if (take("+")) {
        value += operand(depth);
      } else if (take("-")) {
        value -= operand(depth);
      } else {
        return value;
      }
    }
  }

  std::uint64_t operand(int depth) {
    if (depth < kMaxConstantNesting && take("(")) {
      const std::uint64_t value = bitwise_or(depth + 1);
      ok_ = take(")");
      return value;
    }
    const std::string_view digits =
        rest_.substr(0, rest_.find_first_not_of("0123456789abcdefABCDEFx"));
    rest_.remove_prefix(digits.size());
    rest_.remove_prefix(std::min(rest_.find_first_not_of("uUlL"), rest_.size()));
    const std::optional<std::uint64_t> value = parse_unsigned(digits, 0);
    ok_ = ok_ && value.has_value();
    return value.value_or(0);
  }

  std::string_view rest_;
  bool ok_ = true;
};

// ... __print_flags(REC->prev_state & MASK, "|", { 1, "S" }, ...) : "R",
// REC->prev_state & BIT ? "+" : "", ...
TaskStateBits parse_task_state_bits(std::string_view print) {
  TaskStateBits states;
  const std::size_t flags = print.find("__print_flags(");
  if (flags == std::string_view::npos) return states;
  std::string_view rest = print.substr(flags);
  take_until(rest, '{');
  do {
    std::string_view pair = take_until(rest, '}');
    const std::optional<std::uint64_t> bit = ConstantExpression::at_start_of(take_until(pair, '"'));
    const std::string_view name = take_until(pair, '"');
    if (!bit || name.empty() || name.size() > kMaxStateLetterBytes) return {};
    states.letters.push_back({*bit, std::string(name)});
  } while (states.letters.size() < kMaxStateLetters && scan::take_token(rest, ",") &&
           scan::take_token(rest, "{"));

  const std::size_t plus = rest.find("\"+\"");
  if (plus == std::string_view::npos) return states;
  rest = rest.substr(0, plus);
  take_until(rest, '&');
  // Some kernels leave a name there. The bit has always been the one above the letters.
  const std::uint64_t bit =
      ConstantExpression::at_start_of(rest).value_or(states.letters.back().bit << 1);
  if (std::has_single_bit(bit)) states.preempted = bit;
  return states;
}

bool is_char_type(std::string_view type) {
  scan::take_token(type, "const ");
  return trim(type.substr(0, type.find('['))) == "char";
}

// "char prev_comm[16]", "__data_loc char[] name", "struct dma_fence * fence"
void parse_field_declaration(std::string_view declaration, Field& field) {
  const bool array = declaration.ends_with(']');
  if (array) declaration = trim(declaration.substr(0, declaration.find('[')));
  const std::size_t name_at = declaration.find_last_of(" \t*]") + 1;
  field.name = declaration.substr(name_at);
  std::string_view type = declaration.substr(0, name_at);

  const bool located = scan::take_token(type, "__data_loc");
  if (located || scan::take_token(type, "__rel_loc")) {
    field.kind = located ? Field::Kind::located_text : Field::Kind::relative_text;
    field.binary = !is_char_type(type);
  } else if (array || field.size == 0) {
    field.kind = is_char_type(type) ? Field::Kind::fixed_text : Field::Kind::bytes;
  } else if (field.size > sizeof(std::uint64_t) || !std::has_single_bit(field.size)) {
    field.kind = Field::Kind::bytes;
  } else if (type.find('*') != std::string_view::npos) {
    field.kind = Field::Kind::address;
  }
}

std::optional<std::uint32_t> take_field_property(std::string_view& line, std::string_view key) {
  if (!scan::take_token(line, key)) return std::nullopt;
  const std::optional<std::uint64_t> value = parse_unsigned(take_until(line, ';'));
  if (!value || *value > UINT32_MAX) return std::nullopt;
  return static_cast<std::uint32_t>(*value);
}

// What follows "field:". The oldest kernels do not say what is signed.
std::optional<Field> parse_field_line(std::string_view line) {
  const std::string_view declaration = take_until(line, ';');
  const std::optional<std::uint32_t> offset = take_field_property(line, "offset:");
  const std::optional<std::uint32_t> size = take_field_property(line, "size:");
  if (!offset || !size) return std::nullopt;
  Field field{.offset = *offset, .size = *size};
  field.is_signed = take_field_property(line, "signed:").value_or(0) != 0;
  parse_field_declaration(declaration, field);
  if (field.name.empty()) return std::nullopt;
  return field;
}

}  // namespace

std::optional<FormatHeading> format_heading(std::string_view text) {
  std::string_view name = take_until(text, '\n');
  std::string_view number = take_until(text, '\n');
  if (!scan::take_token(name, "name:") || !scan::take_token(number, "ID:")) return std::nullopt;
  const std::optional<std::uint64_t> id = parse_unsigned(trim(number));
  if (!id) return std::nullopt;
  return FormatHeading{trim(name), *id};
}

std::uint64_t parse_format(std::string_view text, EventType& event) {
  if (text.size() > kMaxFormatBytes) {
    throw Error(fmt::format("a tracepoint's format is longer than {} bytes", kMaxFormatBytes));
  }
  const std::optional<FormatHeading> heading = format_heading(text);
  if (!heading) throw Error("a tracepoint's format does not start with its name and ID");

  std::vector<Field> fields;
  for (std::size_t number = 1; !text.empty() && !scan::take_token(text, "print fmt:"); ++number) {
    std::string_view line = take_until(text, '\n');
    if (!scan::take_token(line, "field:")) continue;
    std::optional<Field> field = parse_field_line(line);
    if (!field || fields.size() == kMaxFormatFields) {
      throw Error(fmt::format("line {} of the format of {}: {}", number,
                              quote(heading->name.substr(0, 100)),
                              field ? fmt::format("more than {} fields", kMaxFormatFields)
                                    : "a field needs a name, an offset and a size"));
    }
    if (!field->name.starts_with("common_")) fields.push_back(std::move(*field));
  }

  mark_address_fields(text, fields);
  TaskStateBits states;
  const auto state = std::ranges::find_if(fields, [](const Field& field) {
    return field.name == "prev_state" && field.kind == Field::Kind::number;
  });
  if (heading->name == "sched_switch" && state != fields.end()) {
    states = parse_task_state_bits(text);
    if (!states.letters.empty()) state->kind = Field::Kind::task_state;
  }
  event.tracepoint = true;
  event.fields = std::move(fields);
  event.states = std::move(states);
  return heading->id;
}

}  // namespace forge_stat::trace
