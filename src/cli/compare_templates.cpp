#include "cli/compare_templates.hpp"

#include <algorithm>
#include <map>

#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "result/codes.hpp"

namespace forge_stat::cli {
namespace {

constexpr Code<Names> kOutputDiscarded{
    "output_discarded", Severity::warning,
    "{} can do less work when its output is /dev/null, as it is here: add --command-output pipe"};

std::vector<std::string> words_to_run(const std::string& text,
                                      const std::optional<std::string>& shell,
                                      session::ComparisonSpec& spec) {
  ShellWords split = shell ? ShellWords{{*shell, "-c", text}} : split_like_shell(text);
  if (split.words.empty() || trim(text).empty()) {
    throw Error(fmt::format("command {} is empty", spec.commands.size() + 1));
  }
  if (split.ignored != 0) {
    add_for_name(
        spec.warnings,
        kShellSyntaxIgnored({}, split.ignored == '\n' ? "newline" : std::string(1, split.ignored)),
        text);
  }
  return std::move(split.words);
}

// GNU's grep and cmp look where their output goes, and stop at the first match or difference.
void warn_of_null_output(const std::string& text, bool in_shell, Diagnostics& warnings) {
  if (in_shell && text.find_first_of("|>") != text.npos) return;
  std::string_view rest = text;
  const std::string_view path = take_word(rest);
  const std::string_view program = file_name_of(path);
  if (std::ranges::count(words("grep egrep fgrep cmp"), program) > 0)
    add_for_name(warnings, kOutputDiscarded({}), std::string(program));
}

// A command may be compared with itself, but a name that was chosen stands for one benchmark.
void require_distinct_names(std::span<const session::ComparisonSpec::Command> commands) {
  std::map<std::string_view, const session::ComparisonSpec::Command*> known;
  for (const auto& command : commands) {
    const auto [earlier, is_new] =
        known.emplace(command.name.empty() ? command.text : command.name, &command);
    const auto is_plain = [](const auto& each) {
      return each.name.empty() && each.parameters.empty();
    };
    if (is_new || (is_plain(command) && is_plain(*earlier->second))) continue;
    throw Error(
        fmt::format("two commands have the name {}: give each a --name of its own, with "
                    "every parameter that it uses",
                    quote(earlier->first)));
  }
}

}  // namespace

void add_commands(std::span<const std::string> texts, const CommandTemplates& templates,
                  const session::RepeatOptions& repeat, session::ComparisonSpec& spec) {
  session::forbid(templates.names.size() > texts.size(), "there are more of --name than commands");
  session::forbid(
      std::ranges::any_of(templates.names, [](auto& name) { return trim(name).empty(); }),
      "--name is empty");
  std::vector<std::string> names = templates.names;
  names.resize(texts.size());
  const std::optional<std::string> input = templates.input == "-" ? "/dev/stdin" : templates.input;
  std::vector<std::string> users;
  for (std::size_t index = 0; index < texts.size(); ++index) {
    users.push_back(fmt::format("{} {} {} {} {}", texts[index], names[index], input.value_or(""),
                                repeat.pre.value_or(""), repeat.post.value_or("")));
  }

  for (const compare::SweptCommand& swept : compare::expand_sweeps(templates.sweeps, users)) {
    const auto filled = [&](const std::optional<std::string>& text) {
      return text ? std::optional(compare::substitute(*text, swept.parameters)) : std::nullopt;
    };
    session::ComparisonSpec::Command command{*filled(texts[swept.source])};
    command.words = words_to_run(command.text, templates.shell, spec);
    command.name = *filled(names[swept.source]);
    command.parameters = swept.parameters;
    command.setting = {filled(input), filled(repeat.pre), filled(repeat.post)};
    if (!templates.output)
      warn_of_null_output(command.text, templates.shell.has_value(), spec.warnings);
    spec.commands.push_back(std::move(command));
  }
  require_distinct_names(spec.commands);
  spec.output = templates.output.value_or(session::ComparisonSpec::Output::null);
}

}  // namespace forge_stat::cli
