#include "base/escape.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/format.hpp"

namespace forge_stat::inline base {
namespace {

struct Character {
  std::string_view bytes;
  std::uint32_t code = 0;
  bool valid = false;

  [[nodiscard]] bool is_control() const {
    return code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == 0x2028 || code == 0x2029;
  }
};

// Takes one UTF-8 character, or one invalid byte, off the front of `text`.
Character take_character(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  Character taken{text.substr(0, 1), lead, lead < 0x80};
  std::size_t size = 2;
  if (lead >= 0xe0) size = lead >= 0xf0 ? 4 : 3;
  if (lead >= 0xc0 && lead < 0xf8 && size <= text.size()) {
    std::uint32_t code = lead & (0x7fU >> size);
    bool continued = true;
    for (const char byte : text.substr(1, size - 1)) {
      continued = continued && (byte & 0xc0) == 0x80;
      code = code << 6 | (byte & 0x3f);
    }
    constexpr std::array<std::uint32_t, 5> kSmallest{0, 0, 0x80, 0x800, 0x10000};
    const bool surrogate = code >= 0xd800 && code <= 0xdfff;
    if (continued && code >= kSmallest[size] && code <= 0x10ffff && !surrogate) {
      taken = {text.substr(0, size), code, true};
    }
  }
  text.remove_prefix(taken.bytes.size());
  return taken;
}

// Within a string, quotes and newlines need escaping too. In a whole document they are its syntax.
std::string escape_for_json(std::string_view text, bool within_string) {
  std::string out;
  while (!text.empty()) {
    const Character next = take_character(text);
    if (!next.valid) {
      out += "\\ufffd";
    } else if (next.is_control() && (within_string || next.code != '\n')) {
      out += fmt::format("\\u{:04x}", next.code);
    } else {
      if (within_string && (next.code == '"' || next.code == '\\')) out += '\\';
      out += next.bytes;
    }
  }
  return out;
}

}  // namespace

std::string json_string(std::string_view text) { return '"' + escape_for_json(text, true) + '"'; }
std::string printable_json(std::string_view document) { return escape_for_json(document, false); }

std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const Character next = take_character(text);
    if (next.valid && !next.is_control()) {
      out += next.bytes;
      continue;
    }
    for (const char byte : next.bytes) {
      out += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    }
  }
  return out;
}

std::string quote(std::string_view text) { return "'" + printable(text) + "'"; }

std::string csv_field(std::string_view text, std::string_view separator) {
  std::string out = printable(text);
  const char filler = separator.find('_') == std::string_view::npos ? '_' : '?';
  std::ranges::replace(out, '"', filler);
  for (std::size_t at = 0; !separator.empty() && (at = out.find(separator, at)) != out.npos;) {
    out.replace(at++, separator.size(), 1, filler);
  }
  const std::size_t first = out.find_first_not_of(' ');
  if (first != out.npos && first == out.find_first_of("=+-@")) out[first] = filler;
  return out;
}

}  // namespace forge_stat::inline base
