#include "trace/record.hpp"

#include "base/format.hpp"
#include "trace/byte_cursor.hpp"

namespace forge_stat::trace {
namespace {

template <typename Signed, typename Unsigned>
std::uint64_t widen_field(const char* at, bool is_signed) {
  return is_signed ? static_cast<std::uint64_t>(load_bytes<Signed>(at)) : load_bytes<Unsigned>(at);
}

FieldValue field_number(std::string_view bytes, FieldValue::Kind kind) {
  const bool is_signed = kind == FieldValue::Kind::signed_number;
  switch (bytes.size()) {
    case 1:
      return {kind, widen_field<std::int8_t, std::uint8_t>(bytes.data(), is_signed)};
    case 2:
      return {kind, widen_field<std::int16_t, std::uint16_t>(bytes.data(), is_signed)};
    case 4:
      return {kind, widen_field<std::int32_t, std::uint32_t>(bytes.data(), is_signed)};
    case 8:
      return {kind, load_bytes<std::uint64_t>(bytes.data())};
    default:
      return {};
  }
}

[[gnu::noinline]] std::string_view join_state_letters(const TaskStateBits& states,
                                                      std::uint64_t bits, bool preempted) {
  std::string& text = states.joined;
  text.clear();
  for (const TaskStateBits::Letter& letter : states.letters) {
    if (letter.bit == 0 || (bits & letter.bit) != letter.bit) continue;
    if (!text.empty()) text += '|';
    text += letter.name;
    bits &= ~letter.bit;
  }
  if (bits != 0) text += fmt::format("{}{:#x}", text.empty() ? "" : "|", bits);
  if (preempted) text += '+';
  return text;
}

std::string_view task_state_text(const TaskStateBits& states, std::uint64_t state) {
  const bool preempted = (state & states.preempted) != 0;
  const std::uint64_t bits = state & (states.preempted - 1);
  if (bits == 0) return preempted ? "R+" : "R";
  if (!preempted) {
    for (const TaskStateBits::Letter& letter : states.letters) {
      if (letter.bit == bits) return letter.name;
    }
  }
  return join_state_letters(states, bits, preempted);
}

// The field holds a length in its high half, and in its low half an offset from `base`.
FieldValue located_field(std::string_view payload, std::string_view locator, std::size_t base,
                         bool binary) {
  if (locator.size() != sizeof(std::uint32_t)) return {};
  const auto word = load_bytes<std::uint32_t>(locator.data());
  ByteCursor cursor(payload);
  cursor.bytes(base + (word & 0xffffU));
  const std::string_view bytes = cursor.bytes(word >> 16);
  if (!cursor.ok()) return {};
  if (binary) return {FieldValue::Kind::bytes, 0, bytes};
  return {FieldValue::Kind::text, 0, before_nul(bytes)};
}

}  // namespace

FieldValue Record::decode(const Field& field) const {
  using Value = FieldValue::Kind;
  if (field.kind == Field::Kind::parsed) {
    return field.offset < parsed.size() ? parsed[field.offset] : FieldValue();
  }
  const std::uint64_t end = std::uint64_t{field.offset} + field.size;
  if (end > payload.size() || payload.empty()) return {};
  // An array of no size takes the rest of the payload.
  const std::string_view bytes(payload.data() + field.offset,
                               field.size != 0 ? field.size : payload.size() - field.offset);
  switch (field.kind) {
    case Field::Kind::number:
      return field_number(bytes, field.is_signed ? Value::signed_number : Value::unsigned_number);
    case Field::Kind::address:
      return field_number(bytes, Value::address);
    case Field::Kind::task_state: {
      const FieldValue state = field_number(bytes, Value::unsigned_number);
      if (!state.is_number() || event == nullptr) return {};
      return {Value::text, 0, task_state_text(event->states, state.number)};
    }
    case Field::Kind::fixed_text:
      return {Value::text, 0, before_nul(bytes)};
    case Field::Kind::located_text:
      return located_field(payload, bytes, 0, field.binary);
    case Field::Kind::relative_text:
      return located_field(payload, bytes, end, field.binary);
    default:
      return {Value::bytes, 0, bytes};
  }
}

}  // namespace forge_stat::trace
