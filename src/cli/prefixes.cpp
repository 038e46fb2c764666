#include "cli/prefixes.hpp"

#include <algorithm>

#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace forge_stat::cli {
namespace {

// Every long name, and the opposite of every switch of perf's, without the dashes.
std::vector<Spelling> long_spellings(std::span<const FlagSection> sections) {
  std::vector<Spelling> all;
  for (const FlagSection& section : sections) {
    for (const Flag& flag : section.flags) {
      const std::string name(flag.name);
      all.push_back({&flag, name});
      if (flag.needs_value() || !flag.from_perf) continue;
      all.push_back({&flag, name.starts_with("no-") ? name.substr(3) : "no-" + name, false});
    }
  }
  return all;
}

Spelling match_long(std::string_view typed, std::span<const FlagSection> sections) {
  std::vector<Spelling> begun;
  std::vector<std::string> names;
  for (const auto& [flag, name, on] : long_spellings(sections)) {
    if (name == typed) return {flag, "--" + name, on};
    names.push_back(name);
    // As in perf, a prefix never drops a flag's "no-": --me does not reach --merge.
    const bool shortens = flag->from_perf && (on || name.starts_with("no-"));
    if (shortens && name.starts_with(typed)) begun.push_back({flag, "--" + name, on});
  }
  if (begun.size() == 1) return begun.front();

  const std::string shown = quote(fmt::format("--{}", typed));
  if (begun.empty()) {
    const auto nearest = nearest_name(typed, names);
    throw UnknownFlag(fmt::format("--{}", typed),
                      nearest ? "did you mean '--" + *nearest + "'?" : "see --help");
  }
  std::string choices;
  for (const Spelling& choice : begun) choices += " " + choice.text;
  throw Error(fmt::format("option {} is ambiguous: it could be{}", shown, choices));
}

Spelling match_letter(char letter, std::span<const FlagSection> sections) {
  for (const FlagSection& section : sections) {
    const auto flag = std::ranges::find(section.flags, letter, &Flag::letter);
    if (flag != section.flags.end()) return {&*flag, {'-', letter}};
  }
  throw UnknownFlag({'-', letter}, "see --help");
}

void note_spelling(const Spelling& spelling, ExpandedWords& expanded) {
  if (std::ranges::count(expanded.spellings, spelling.text, &Spelling::text) > 0) return;
  expanded.spellings.push_back(spelling);
}

// Passes on a word, and the next one too if it is the value of the word's last flag.
void pass_on(std::string word, const Spelling& last, bool has_value,
             std::span<const std::string>& rest, ExpandedWords& expanded) {
  const bool takes_next = !has_value && last.flag->needs_value();
  if (takes_next && rest.empty())
    throw Error(fmt::format("{} needs a value: {}", last.text, last.flag->value));
  note_spelling(last, expanded);
  expanded.flags.push_back(std::move(word));
  if (!takes_next) return;
  expanded.flags.push_back(rest.front());
  rest = rest.subspan(1);
}

void expand_word(const std::string& word, std::span<const FlagSection> sections,
                 std::span<const std::string>& rest, ExpandedWords& expanded) {
  if (!word.starts_with("--")) {
    std::size_t at = 1;
    Spelling letter = match_letter(word[at], sections);
    // The first letter that takes a value has the rest of the word for it.
    while (letter.flag->value.empty() && at + 1 < word.size()) {
      note_spelling(letter, expanded);
      letter = match_letter(word[++at], sections);
    }
    return pass_on(word, letter, at + 1 < word.size(), rest, expanded);
  }
  const std::size_t equals = std::min(word.find('='), word.size());
  const Spelling name = match_long(word.substr(2, equals - 2), sections);
  const std::string value = word.substr(equals);
  if (!value.empty() && name.flag->value.empty()) throw Error(name.text + " takes no value");
  pass_on(name.text + value, name, !value.empty(), rest, expanded);
  // After an empty "--pre=", CLI11 would take the next word for the value.
  if (value == "=" && name.flag->needs_value()) expanded.flags.emplace_back();
}

}  // namespace

UnknownFlag::UnknownFlag(const std::string& spelling, const std::string& advice)
    : Error(fmt::format("unknown option {}: {}", quote(spelling), advice)),
      spelling_(spelling),
      advice_(advice) {}

std::string UnknownFlag::misplaced(std::string_view used,
                                   std::span<const std::string> owners) const {
  const std::string others = join(owners.first(owners.size() - 1), ", ");
  return fmt::format("option {} is for {}{}{}, not for {}: {}", quote(spelling_), others,
                     others.empty() ? "" : " and ", owners.back(), used, advice_);
}

std::vector<std::string> spellings_of(std::span<const FlagSection> sections) {
  std::vector<std::string> all;
  for (const auto& [flag, name, on] : long_spellings(sections)) {
    if (flag->help.empty()) continue;
    all.push_back("--" + name);
    if (on && flag->letter != 0) all.push_back({'-', flag->letter});
  }
  return all;
}

ExpandedWords expand_prefixes(std::span<const std::string> words,
                              std::span<const FlagSection> sections, bool ends_with_command) {
  ExpandedWords expanded;
  try {
    while (!words.empty()) {
      const std::string& word = words.front();
      words = words.subspan(1);
      if (word == "--") break;
      if (word.size() > 1 && word.starts_with('-')) {
        expand_word(word, sections, words, expanded);
      } else {
        expanded.operands.push_back(word);
        if (ends_with_command) break;
      }
    }
  } catch (const Error&) {
    expanded.error = std::current_exception();
  }
  expanded.operands.insert(expanded.operands.end(), words.begin(), words.end());
  return expanded;
}

}  // namespace forge_stat::cli
