#include "trace/import/lttng/module/message_writer.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstring>

namespace forge_stat::trace {
namespace {

constexpr std::size_t kFlushBytes = std::size_t{32} << 10;
constexpr std::size_t kMostTextBytes = 4096;

bool is_a(bt_field_class_type type, bt_field_class_type wanted) {
  return bt_field_class_type_is(type, wanted) != 0;
}

CtfType type_of(const bt_field_class* field) {
  const bt_field_class_type type = bt_field_class_get_type(field);
  if (is_a(type, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER)) return CtfType::signed_number;
  if (!is_a(type, BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER)) return CtfType::text;
  return bt_field_class_integer_get_preferred_display_base(field) ==
                 BT_FIELD_CLASS_INTEGER_PREFERRED_DISPLAY_BASE_HEXADECIMAL
             ? CtfType::address
             : CtfType::unsigned_number;
}

// Arrays, structures and variants become text, such as "[1,2]".
void append_field(const bt_field* field, std::string& text) {
  const bt_field_class_type type = bt_field_get_class_type(field);
  const bool is_array = is_a(type, BT_FIELD_CLASS_TYPE_ARRAY);
  if (is_array || type == BT_FIELD_CLASS_TYPE_STRUCTURE) {
    const std::uint64_t count =
        is_array ? bt_field_array_get_length(field)
                 : bt_field_class_structure_get_member_count(bt_field_borrow_class_const(field));
    text += '[';
    for (std::uint64_t i = 0; i < count && text.size() < kMostTextBytes; ++i) {
      if (i > 0) text += ',';
      append_field(is_array ? bt_field_array_borrow_element_field_by_index_const(field, i)
                            : bt_field_structure_borrow_member_field_by_index_const(field, i),
                   text);
    }
    text += ']';
  } else if (is_a(type, BT_FIELD_CLASS_TYPE_VARIANT)) {
    append_field(bt_field_variant_borrow_selected_option_field_const(field), text);
  } else if (is_a(type, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER)) {
    text += std::to_string(bt_field_integer_signed_get_value(field));
  } else if (is_a(type, BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER)) {
    text += std::to_string(bt_field_integer_unsigned_get_value(field));
  } else if (type == BT_FIELD_CLASS_TYPE_STRING) {
    text += bt_field_string_get_value(field);
  } else {
    text += '?';
  }
}

std::uint64_t member_count(const bt_field_class* structure) {
  return structure != nullptr ? bt_field_class_structure_get_member_count(structure) : 0;
}

}  // namespace

void CtfMessageWriter::environment(const bt_trace* trace) {
  const auto entry = [&](const char* name, bt_value_type type) {
    const bt_value* value = bt_trace_borrow_environment_entry_value_by_name_const(trace, name);
    return value != nullptr && bt_value_get_type(value) == type ? value : nullptr;
  };
  begin({.kind = CtfMessage::environment});
  const bt_value* release = entry("kernel_release", BT_VALUE_TYPE_STRING);
  add(release != nullptr ? bt_value_string_get(release) : "");
  for (const char* name : {"tracer_major", "tracer_minor", "tracer_patchlevel"}) {
    const bt_value* number = entry(name, BT_VALUE_TYPE_SIGNED_INTEGER);
    add(static_cast<std::uint64_t>(number != nullptr ? bt_value_integer_signed_get(number) : 0));
  }
  end();
}

std::vector<CtfMessageWriter::Member> CtfMessageWriter::describe(const bt_field_class* structure) {
  std::vector<Member> members;
  for (std::uint64_t i = 0; i < member_count(structure); ++i) {
    const auto* member = bt_field_class_structure_borrow_member_by_index_const(structure, i);
    const bt_field_class* field = bt_field_class_structure_member_borrow_field_class_const(member);
    members.push_back(
        {i, type_of(field), bt_field_class_get_type(field) == BT_FIELD_CLASS_TYPE_STRING});
    add(static_cast<std::uint64_t>(members.back().type));
    add(bt_field_class_structure_member_get_name(member));
  }
  return members;
}

const CtfMessageWriter::Layout& CtfMessageWriter::layout_of(const bt_event* event) {
  const bt_event_class* type = bt_event_borrow_class_const(event);
  const auto [entry, is_new] = layouts_.try_emplace(type);
  Layout& layout = entry->second;
  if (!is_new) return layout;
  layout.number = static_cast<std::uint32_t>(layouts_.size() - 1);
  const bt_field_class* contexts = bt_stream_class_borrow_event_common_context_field_class_const(
      bt_event_class_borrow_stream_class_const(type));
  const char* name = bt_event_class_get_name(type);
  begin({.kind = CtfMessage::event_class});
  add(name != nullptr ? name : "unnamed");
  add(member_count(contexts));
  layout.contexts = describe(contexts);
  layout.payload = describe(bt_event_class_borrow_payload_field_class_const(type));
  end();
  return layout;
}

void CtfMessageWriter::add_values(const bt_field* structure, const std::vector<Member>& members) {
  for (const Member& member : members) {
    const bt_field* field =
        bt_field_structure_borrow_member_field_by_index_const(structure, member.index);
    if (member.type == CtfType::signed_number) {
      add(static_cast<std::uint64_t>(bt_field_integer_signed_get_value(field)));
    } else if (member.type != CtfType::text) {
      add(bt_field_integer_unsigned_get_value(field));
    } else if (member.is_string) {
      const std::uint64_t length = bt_field_string_get_length(field);
      add(length > 0 ? std::string_view(bt_field_string_get_value(field), length) : "");
    } else {
      compound_.clear();
      append_field(field, compound_);
      add(compound_);
    }
  }
}

void CtfMessageWriter::event(const bt_event* event, std::int32_t cpu, std::uint64_t time_ns) {
  const Layout& layout = layout_of(event);
  begin({.time_ns = time_ns, .cpu = cpu, .event_class = layout.number, .kind = CtfMessage::event});
  add_values(bt_event_borrow_common_context_field_const(event), layout.contexts);
  add_values(bt_event_borrow_payload_field_const(event), layout.payload);
  end();
}

void CtfMessageWriter::gap(CtfMessage kind, std::int32_t cpu, std::uint64_t until_ns,
                           std::uint64_t count) {
  begin({.time_ns = until_ns, .cpu = cpu, .kind = kind});
  add(count);
  end();
}

void CtfMessageWriter::status(CtfMessage kind, std::int32_t cpu, std::string_view reason) {
  begin({.cpu = cpu, .kind = kind});
  add(reason);
  end();
  flush();
}

void CtfMessageWriter::begin(const CtfHeader& header) {
  message_start_ = buffer_.size();
  buffer_.append(reinterpret_cast<const char*>(&header), sizeof(header));
}

void CtfMessageWriter::add(std::uint64_t number) {
  buffer_.append(reinterpret_cast<const char*>(&number), sizeof(number));
}

void CtfMessageWriter::add(std::string_view text) {
  text = text.substr(0, kMostTextBytes);
  const auto length = static_cast<std::uint32_t>(text.size());
  buffer_.append(reinterpret_cast<const char*>(&length), sizeof(length));
  buffer_.append(text);
}

void CtfMessageWriter::end() {
  const auto size = static_cast<std::uint32_t>(buffer_.size() - message_start_ - sizeof(CtfHeader));
  std::memcpy(buffer_.data() + message_start_ + offsetof(CtfHeader, size), &size, sizeof(size));
  if (buffer_.size() >= kFlushBytes) flush();
}

void CtfMessageWriter::flush() {
  for (std::string_view rest = buffer_; !rest.empty();) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(pipe_, rest.data(), rest.size()));
    if (written < 0) _exit(1);
    rest.remove_prefix(written);
  }
  buffer_.clear();
}

}  // namespace forge_stat::trace
