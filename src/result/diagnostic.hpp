#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "base/format.hpp"

namespace forge_stat::inline result {

enum class Severity : std::uint8_t {
  note,
  warning,  // --strict fails on a warning about the measurement.
};

// Of events, files or anything else that the user named. A message shows them as name_list() does.
using Names = std::vector<std::string>;

// "'a', 'b' and 3 more", without repeats: quoted, so that scripts looking for a row skip a note.
std::string name_list(std::span<const std::string> names);

// Something that the reader of a result should know. It is data until message() words it.
struct Diagnostic {
  using Argument = std::variant<std::uint64_t, double, std::string, Names>;

  std::string code;
  Severity severity = Severity::note;
  std::string_view wording = "{}";  // A format string for the arguments.
  std::vector<Argument> arguments;
  std::optional<std::size_t> command;  // In a comparison, the one that it is about, if not all.

  [[nodiscard]] std::string message() const;
  [[nodiscard]] bool is_warning() const { return severity == Severity::warning; }
  bool operator==(const Diagnostic&) const = default;
};

using Diagnostics = std::vector<Diagnostic>;

// One kind of diagnostic, and the types of its arguments. Calling it makes a Diagnostic. Scripts
// rely on the names, so they never change.
template <typename... Arguments>
struct Code {
  std::string_view name;
  Severity severity;
  fmt::format_string<
      std::conditional_t<std::is_same_v<Arguments, Names>, std::string, Arguments>...>
      wording;

  Diagnostic operator()(Arguments... arguments) const {
    const fmt::string_view text = wording;
    Diagnostic made{std::string(name), severity, {text.data(), text.size()}};
    (made.arguments.emplace_back(std::move(arguments)), ...);
    return made;
  }
};

// These append only what `diagnostics` lacks.
void add_unique(Diagnostics& diagnostics, Diagnostic another);
void add_unique(Diagnostics& diagnostics, std::span<const Diagnostic> more);

// For a diagnostic whose first argument is Names: those that differ in nothing else become one.
void add_for_name(Diagnostics& diagnostics, Diagnostic unnamed, std::string name);

// Their messages, less each remedy that an earlier one has given. A remedy follows the last "; ",
// and starts with a word such as "run" or "try".
std::vector<std::string> messages_of(std::span<const Diagnostic> diagnostics);

// As text reports show them: "# note: ...".
std::string note_lines(std::span<const Diagnostic> diagnostics);

// What --strict says about them, or nothing if none is a warning.
std::optional<std::string> strict_failure(std::span<const Diagnostic> diagnostics);

}  // namespace forge_stat::inline result
