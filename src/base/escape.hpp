#pragma once

#include <string>
#include <string_view>

namespace forge_stat::inline base {

// A JSON string with its quotes. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

// Escapes the control characters that JSON allows in a string, and that a terminal would act on.
std::string printable_json(std::string_view document);

// Text that cannot move a terminal's cursor or start a line: control characters and bytes that are
// not UTF-8 become \xNN.
std::string printable(std::string_view text);

// printable(), in single quotes, for messages.
std::string quote(std::string_view text);

// A name that someone else chose, as one CSV field that no spreadsheet takes for a formula. Scripts
// split perf's CSV without regard to quotes, so offending characters become underscores.
std::string csv_field(std::string_view text, std::string_view separator);

}  // namespace forge_stat::inline base
