#include "trace/address_fields.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "trace/format.hpp"

namespace forge_stat::trace {
namespace {

// Splits at the commas that are outside strings and brackets.
std::vector<std::string_view> print_arguments(std::string_view print) {
  std::vector<std::string_view> arguments;
  std::size_t start = 0;
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < print.size(); ++at) {
    const char c = print[at];
    if (c == '\\') ++at;
    if (c == '"') in_string = !in_string;
    if (in_string) continue;
    if (c == '(' || c == '{') ++depth;
    if (c == ')' || c == '}') --depth;
    if (c != ',' || depth != 0) continue;
    arguments.push_back(print.substr(start, at - start));
    start = at + 1;
  }
  arguments.push_back(print.substr(start));
  return arguments;
}

// The letter of the conversion that takes each argument. A width of * takes one too.
std::string conversion_letters(std::string_view text) {
  std::string letters;
  for (std::size_t at = text.find('%'); at < text.size(); at = text.find('%', at + 1)) {
    const std::size_t letter = text.find_first_not_of("#-+ .*0123456789hlLzZtj", at + 1);
    if (letter == std::string_view::npos) break;
    letters.append(std::ranges::count(text.substr(at, letter - at), '*'), '*');
    if (text[letter] != '%') letters += text[letter];
    at = letter;
  }
  return letters;
}

// "ip" for "(void *)REC->ip". Empty if the argument is more than a field with casts.
std::string_view bare_field(std::string_view argument) {
  constexpr std::string_view kRecord = "REC->";
  const std::size_t at = argument.find(kRecord);
  if (at == std::string_view::npos || argument.find_first_of("&+-?,") < at) return {};
  argument.remove_prefix(at + kRecord.size());
  return argument.substr(0, argument.find_last_not_of(") \n") + 1);
}

// Flags, masks and every argument of a system call are printed in hexadecimal too.
bool is_named_like_an_address(std::string_view name) {
  constexpr auto kLastWords = std::to_array<std::string_view>(
      {"ip", "rip", "pc", "sp", "brk", "start", "end", "func", "site", "ptr", "hva", "gva", "gpa"});
  const std::string_view last = name.substr(name.rfind('_') + 1);
  return last.ends_with("addr") || last == "address" || std::ranges::count(kLastWords, last) > 0;
}

}  // namespace

void mark_address_fields(std::string_view print, std::span<Field> fields) {
  const std::vector<std::string_view> arguments = print_arguments(print);
  const std::string letters = conversion_letters(arguments.front());
  const std::size_t most = std::min(letters.size(), kMaxFormatFields);
  for (std::size_t i = 0; i < most && i + 1 < arguments.size(); ++i) {
    const std::string_view name = bare_field(arguments[i + 1]);
    const bool hexadecimal = letters[i] == 'x' || letters[i] == 'X';
    if (letters[i] != 'p' && !(hexadecimal && is_named_like_an_address(name))) continue;
    for (Field& field : fields) {
      if (field.name == name && field.kind == Field::Kind::number) field.holds_address = true;
    }
  }
}

}  // namespace forge_stat::trace
