#include "trace/import/perf_script/other_lines.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "trace/scan.hpp"

namespace forge_stat::trace {
namespace {

constexpr std::size_t kAddressWidth = 16;
constexpr std::string_view kHexDigits = "0123456789abcdef";

bool consists_of(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

bool holds(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::string_view first_word(std::string_view text) {
  return text.substr(0, std::min(text.find(' '), text.find('\t')));
}

bool is_call_chain_line(std::string_view line) {
  constexpr std::size_t kLongerThanAnyPid = 8;
  const std::string_view text = scan::skip_blanks(line);
  const std::string_view address = first_word(text);
  return consists_of(address, kHexDigits) &&
         (line.starts_with('\t') || line.ends_with(')') || address.size() >= kLongerThanAnyPid);
}

// "FILE:LINE", or "OBJECT[OFFSET]" where there is no debugging information.
bool is_source_position(std::string_view word) {
  const std::size_t mark = word.find_last_of(":[");
  if (mark == std::string_view::npos) return false;
  std::string_view rest = word.substr(mark + 1);
  if (word[mark] == ':') return rest == "?" || consists_of(rest, "0123456789");
  return mark > 0 && rest.ends_with(']') &&
         consists_of(rest.substr(0, rest.size() - 1), kHexDigits);
}

// From -F +srcline. A path may have spaces, and further fields may follow.
bool is_source_position_line(std::string_view line) {
  const std::string_view text = scan::skip_blanks(line);
  if (line.size() - text.size() == 2) return std::ranges::any_of(words(text), is_source_position);
  const std::string_view word = first_word(text);
  const std::string_view rest = scan::skip_blanks(text.substr(word.size()));
  return is_source_position(word) && (rest.empty() || rest == "(inlined)");
}

// The fields that follow a call chain, and those that take several lines.
bool is_late_field_line(std::string_view line) {
  static constexpr auto kStarts =
      std::to_array<std::string_view>({"ABI:", "ilen:", "insn:", "IPC:", "N/A",
                                       "BPF output:", "BPF string:", "... ", "mismatch of"});
  const std::string_view text = scan::skip_blanks(line);
  if (std::ranges::any_of(kStarts,
                          [&](std::string_view start) { return text.starts_with(start); })) {
    return true;
  }
  const std::string_view word = first_word(text);
  const std::string_view stem = word.substr(0, word.size() - 1);
  const bool page_size =
      consists_of(stem, "0123456789") && holds("BKMGT", word.substr(stem.size()));
  const bool byte_offset = word.size() == 5 && word.ends_with(':') && consists_of(stem, kHexDigits);
  const bool branch = holds(text, "/P/") || holds(text, "/M/") || holds(text, "/-/");
  const bool label = line.starts_with('\t') && line.ends_with(':');
  return page_size || byte_offset || branch || label;
}

// -F +phys_addr prints one after a call chain, and only late fields follow it.
bool is_physical_address_line(std::string_view line) {
  if (line.size() < kAddressWidth) return false;
  const std::string_view rest = line.substr(kAddressWidth);
  return consists_of(scan::skip_blanks(line.substr(0, kAddressWidth)), kHexDigits) &&
         (rest.empty() || is_late_field_line(rest));
}

}  // namespace

bool is_frame_or_source_line(std::string_view line) {
  if (line.starts_with('|')) return line.size() > 1 && scan::is_digit(line[1]);
  return line.starts_with('\t') && line.size() > kAddressWidth &&
         consists_of(scan::skip_blanks(line.substr(1, kAddressWidth)), kHexDigits);
}

bool continues_sample(std::string_view line) {
  return is_call_chain_line(line) || is_frame_or_source_line(scan::skip_blanks(line)) ||
         is_source_position_line(line) || is_late_field_line(line) ||
         is_physical_address_line(line);
}

bool is_perf_message(std::string_view line) {
  static constexpr auto kPhrases = std::to_array<std::string_view>({
      "Warning:",
      "WARNING:",
      "[ perf record:",
      "Check IO/CPU overload",
      " out of order events",
      "No kallsyms or vmlinux",
      "Failed to open ",
      "continuing without symbols",
      "no symbols found in ",
      "Kernel address maps",
      "kptr_restrict",
      "As no suitable kallsyms",
      "can't be resolved",
      " unknown events!",
      "Is this an older tool",
      "If that is not the case",
      " samples with id not present",
      " unprocessable samples",
      " events. Ignoring.",
      "Overriding previous field request",
      "addr2line",
  });
  return warns_of_loss(line) || std::ranges::any_of(kPhrases, [&](std::string_view phrase) {
           return holds(line, phrase);
         });
}

bool warns_of_loss(std::string_view message) {
  return holds(message, " events and lost ") || holds(message, " samples and lost ") ||
         holds(message, "instruction trace error");
}

bool is_heading_of_counts(std::string_view line) {
  return words(line) == words("CPU THREAD VAL ENA RUN TIME EVENT");
}

}  // namespace forge_stat::trace
