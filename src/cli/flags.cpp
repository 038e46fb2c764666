#include "cli/flags.hpp"

#include <optional>

#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace forge_stat::impl {
namespace {

struct Match {
  const Flag* flag;
  std::string name;
  bool on;
};

bool needs_value(const Flag& flag) { return !flag.value.empty() && !flag.value.starts_with('['); }

// Every long name, and the opposite of every switch of perf's.
std::vector<Match> long_forms(std::span<const FlagSection> sections) {
  std::vector<Match> forms;
  for (const FlagSection& section : sections) {
    for (const Flag& flag : section.flags) {
      forms.push_back({&flag, std::string(flag.name), true});
      if (needs_value(flag) || !flag.from_perf) continue;
      forms.push_back({&flag, fmt::format("no-{}", flag.name), false});
      if (flag.name.starts_with("no-")) forms.back().name = flag.name.substr(3);
    }
  }
  return forms;
}

Match match_long(std::string_view typed, std::span<const FlagSection> sections) {
  std::vector<Match> begun;
  std::vector<std::string> all_names;
  for (Match& form : long_forms(sections)) {
    if (form.name == typed) return form;
    all_names.push_back(form.name);
    // As in perf, a prefix never drops a flag's "no-": --me does not reach --merge.
    const bool shortens = form.flag->from_perf && (form.on || form.name.starts_with("no-"));
    if (shortens && form.name.starts_with(typed)) begun.push_back(std::move(form));
  }
  if (begun.size() == 1) return begun.front();
  const std::string shown = quote(fmt::format("--{}", typed));
  if (begun.empty()) {
    const auto nearest = nearest_name(typed, all_names);
    throw Error(fmt::format("unknown option {}: {}", shown,
                            nearest ? "did you mean '--" + *nearest + "'?" : "see --help"));
  }
  std::string choices;
  for (const Match& match : begun) choices += " --" + match.name;
  throw Error(fmt::format("option {} is ambiguous: it could be{}", shown, choices));
}

const Flag& match_letter(char letter, std::span<const FlagSection> sections) {
  for (const FlagSection& section : sections) {
    for (const Flag& flag : section.flags) {
      if (flag.letter == letter) return flag;
    }
  }
  throw Error(fmt::format("unknown option {}: see --help", quote(std::string{'-', letter})));
}

void use_flag(const Flag& flag, FlagUse use, std::optional<std::string_view> attached,
              std::span<const std::string>& rest) {
  if (attached && flag.value.empty()) throw Error(use.spelling + " takes no value");
  use.value = attached.value_or("");
  if (!attached && needs_value(flag)) {
    if (rest.empty()) throw Error(fmt::format("{} needs a value: {}", use.spelling, flag.value));
    use.value = rest.front();
    rest = rest.subspan(1);
  }
  flag.apply(use);
}

void use_long(std::string_view word, std::span<const FlagSection> sections,
              std::span<const std::string>& rest) {
  const std::size_t equals = word.find('=');
  const Match match = match_long(word.substr(0, equals), sections);
  use_flag(*match.flag, {"--" + match.name, "", match.on},
           equals == word.npos ? std::nullopt : std::optional(word.substr(equals + 1)), rest);
}

void use_letters(std::string_view letters, std::span<const FlagSection> sections,
                 std::span<const std::string>& rest) {
  while (!letters.empty()) {
    const Flag& flag = match_letter(letters.front(), sections);
    letters.remove_prefix(1);
    const bool attached = !flag.value.empty() && !letters.empty();
    use_flag(flag, {{'-', flag.letter}}, attached ? std::optional(letters) : std::nullopt, rest);
    if (attached) return;
  }
}

}  // namespace

std::int64_t FlagUse::number(std::int64_t least, std::int64_t most) const {
  const auto parsed = parse_signed(value);
  if (parsed && *parsed >= least && *parsed <= most) return *parsed;
  throw invalid(fmt::format("a whole number from {} to {}", least, most));
}

std::uint64_t FlagUse::duration_ns(double unit_ns, std::string_view unit) const {
  constexpr double kLongest = 1e18;
  const double ns = parse_double(value).value_or(-1) * unit_ns;
  if (ns < 0 || ns > kLongest) throw invalid(fmt::format("a number of {}, such as 1.5", unit));
  return static_cast<std::uint64_t>(2 * ns + 1) / 2;
}

FlagAction set(bool& option) {
  return [&option](const FlagUse& use) { option = use.on; };
}

FlagAction set(std::optional<std::string>& option) {
  return [&option](const FlagUse& use) { option = use.value; };
}

Error FlagUse::invalid(std::string_view wanted) const {
  return Error(fmt::format("{} takes {}, not {}", spelling, wanted, quote(value)));
}

void require_distinct(std::initializer_list<FileUse> files) {
  for (const FileUse* one = files.begin(); one != files.end(); ++one) {
    for (const FileUse* other = one + 1; other != files.end(); ++other) {
      if (!one->path || !other->path || !same_file(*one->path, *other->path)) continue;
      throw Error(fmt::format("{} and {} name the same file, {}: each needs a file of its own",
                              one->flag, other->flag, quote(*one->path)));
    }
  }
}

std::span<const std::string> parse_flags(std::span<const std::string> words,
                                         std::span<const FlagSection> sections) {
  while (!words.empty() && words.front().size() > 1 && words.front().starts_with('-')) {
    const std::string_view word = words.front();
    words = words.subspan(1);
    if (word == "--") break;
    if (word.starts_with("--")) {
      use_long(word.substr(2), sections, words);
    } else {
      use_letters(word.substr(1), sections, words);
    }
  }
  return words;
}

std::vector<std::string> parse_flags_anywhere(std::span<const std::string> words,
                                              std::span<const FlagSection> sections) {
  std::vector<std::string> others;
  while (!words.empty()) {
    const std::span<const std::string> rest = parse_flags(words, sections);
    const bool flags_ended = rest.size() < words.size() && *(rest.data() - 1) == "--";
    const std::size_t taken = flags_ended || rest.empty() ? rest.size() : 1;
    for (const std::string& word : rest.first(taken)) others.push_back(word);
    words = rest.subspan(taken);
  }
  return others;
}

std::string describe_flags(std::span<const FlagSection> sections) {
  std::string text;
  for (const FlagSection& section : sections) {
    if (!section.title.empty()) text += fmt::format("\n{}:\n", section.title);
    for (const Flag& flag : section.flags) {
      if (flag.help.empty()) continue;
      std::string usage(flag.name);
      if (needs_value(flag)) {
        usage += fmt::format(" {}", flag.value);
      } else if (!flag.value.empty()) {
        usage += fmt::format("[={}", flag.value.substr(1));
      }
      text +=
          fmt::format("  {:<3} --{:<22} {}\n",
                      flag.letter != 0 ? fmt::format("-{},", flag.letter) : "", usage, flag.help);
    }
  }
  return text;
}

}  // namespace forge_stat::impl
