#include "cli/command_line.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"

namespace forge_stat::cli {
namespace {

// Shell completion reads this layout, which is the same with every version of CLI11.
class HelpFormatter final : public CLI::Formatter {
 public:
  std::string make_help(const CLI::App* app, std::string, CLI::AppFormatMode) const override {
    std::string text = app->get_description();
    for (const std::string& group : app->get_groups()) {
      const auto in_group = [&](const CLI::Option* option) { return option->get_group() == group; };
      text += make_group(group, false, app->get_options(in_group));
    }
    return text + app->get_footer();
  }

  std::string make_option(const CLI::Option* option, bool /*is_positional*/) const override {
    const std::vector<std::string>& letters = option->get_snames();
    return fmt::format("  {:<3} --{:<22} {}\n", letters.empty() ? "" : "-" + letters.front() + ",",
                       option->get_lnames().front() + option->get_type_name(),
                       option->get_description());
  }
};

// Each spelling is an option of its own, so that a message can name the one that was typed.
void add_spelling(CLI::App& app, const Spelling& spelling) {
  const Flag& flag = *spelling.flag;
  const auto apply = [&](const CLI::results_t& values) {
    flag.apply(
        {spelling.text, flag.value.empty() ? std::string_view() : values.front(), spelling.on});
    return true;
  };
  // An optional value cannot swallow the next word, since the pre-pass has left only flags.
  app.add_option(spelling.text, apply)
      ->expected(flag.needs_value() ? 1 : 0, flag.value.empty() ? 0 : 1)
      ->trigger_on_parse();
}

}  // namespace

Flag help_flag(Help& help) {
  const auto ask = [&help](const FlagUse& use) {
    help = std::max(help, use.spelling == "-h" ? Help::brief : Help::full);
  };
  return {"help", 'h', "", "print the help", ask, kOurs};
}

std::vector<std::string> CommandLine::parse(std::span<const std::string> words) const {
  ExpandedWords expanded = expand_prefixes(words, sections, ends_with_command);
  CLI::App app;
  app.set_help_flag();
  // Declaring all the flags would add a fifth to the start-up time, so only those in use are.
  for (const Spelling& spelling : expanded.spellings) add_spelling(app, spelling);
  std::ranges::reverse(expanded.flags);
  app.parse(std::move(expanded.flags));
  if (expanded.error) std::rethrow_exception(expanded.error);
  return std::move(expanded.operands);
}

std::string CommandLine::help(Help extent) const {
  const std::vector<std::string_view> common = words(extent == Help::brief ? common_flags : "");
  CLI::App app(usage);
  app.set_help_flag();
  app.formatter(std::make_shared<HelpFormatter>())
      ->footer(std::string(common.empty() ? epilogue : "\n--help lists every option.\n"));
  for (const FlagSection& section : sections) {
    for (const Flag& flag : section.flags) {
      if (flag.help.empty() || (!common.empty() && std::ranges::count(common, flag.name) == 0))
        continue;
      std::string value(flag.value);
      if (!value.empty()) value = flag.needs_value() ? " " + value : "[=" + value.substr(1);
      const std::string letter = flag.letter != 0 ? fmt::format("-{},", flag.letter) : "";
      app.add_option(fmt::format("{}--{}", letter, flag.name), CLI::callback_t(),
                     std::string(flag.help))
          ->type_name(value)
          ->group(std::string(common.empty() ? section.title : "Common options"));
    }
  }
  return app.help();
}

}  // namespace forge_stat::cli
