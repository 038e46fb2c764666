#include "compare/sweep.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "forge_stat/error.hpp"

namespace forge_stat::compare {
namespace {

Error too_many_commands() {
  return Error(fmt::format("-P would give more than {} commands", kMostCommands));
}

// A backslash keeps a comma in its value.
std::vector<std::string> items_of(std::string_view list) {
  std::vector<std::string> items(1);
  for (std::size_t at = 0; at < list.size(); ++at) {
    if (list[at] == ',') {
      items.emplace_back();
    } else {
      items.back() += list[list.substr(at).starts_with("\\,") ? ++at : at];
    }
  }
  return items;
}

// False if it starts like a range and is none. A path such as "../in" is an ordinary value.
bool add_item(std::string_view item, std::vector<std::string>& values) {
  const std::size_t dots = item.find("..");
  if (dots == item.npos || !parse_double(item.substr(0, dots))) {
    values.emplace_back(item);
    return true;
  }
  const std::string_view rest = item.substr(dots + 2);
  const std::size_t more = rest.find("..");
  const auto first = parse_signed(item.substr(0, dots));
  const auto last = parse_signed(rest.substr(0, more));
  const auto step = more == rest.npos ? 1 : parse_signed(rest.substr(more + 2)).value_or(0);
  if (!first || !last || step < 1) return false;
  const int sign = *first <= *last ? 1 : -1;
  const std::size_t width = item.starts_with('0') ? dots : 0;  // 01..10, as in a shell.
  for (__int128_t value = *first; (*last - value) * sign >= 0; value += __int128_t{step} * sign) {
    if (values.size() >= kMostCommands) throw too_many_commands();
    values.push_back(fmt::format("{:0{}}", static_cast<std::int64_t>(value), width));
  }
  return true;
}

bool uses_parameter(const std::string& text, const std::string& name) {
  const Parameter removed{name, ""};
  return substitute(text, {&removed, 1}) != text;
}

// With the position of its value in each sweep, which is 0 in those that it does not use.
using Choice = std::pair<std::vector<std::size_t>, SweptCommand>;

std::vector<Choice> multiply(std::span<const Choice> choices, const Sweep& sweep, bool used) {
  std::vector<Choice> product;
  for (const Choice& choice : choices) {
    for (std::size_t value = 0; value < (used ? sweep.values.size() : 1); ++value) {
      if (product.size() >= kMostCommands) throw too_many_commands();
      auto& [positions, command] = product.emplace_back(choice);
      positions.push_back(value);
      if (used) command.parameters.push_back({sweep.name, sweep.values[value]});
    }
  }
  return product;
}

}  // namespace

Sweep Sweep::parse(std::string_view text) {
  const auto invalid = [&](std::string_view why) {
    return Error(fmt::format("-P {}: {}\n  write it as NAME=1..9, NAME=0..100..25 or NAME=a,b,c",
                             quote(text), why));
  };
  const std::size_t equals = text.find('=');
  if (equals == text.npos || equals + 1 == text.size()) throw invalid("it has no values");
  Sweep sweep{std::string(text.substr(0, equals))};
  if (sweep.name.empty() ||
      lower(sweep.name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") != text.npos)
    throw invalid("a name is made of letters, digits, _ and -");
  for (const std::string& item : items_of(text.substr(equals + 1))) {
    if (!add_item(item, sweep.values))
      throw invalid("a range takes whole numbers, and a step from 1 up");
  }
  std::set<std::string_view> seen;
  for (const std::string& value : sweep.values) {
    if (!seen.insert(value).second) throw invalid(fmt::format("it has {} twice", quote(value)));
  }
  return sweep;
}

std::vector<SweptCommand> expand_sweeps(std::span<const Sweep> sweeps,
                                        std::span<const std::string> templates) {
  for (const Sweep& sweep : sweeps) {
    if (std::ranges::count(sweeps, sweep.name, &Sweep::name) > 1)
      throw Error(fmt::format("-P gives {} twice", quote(sweep.name)));
    if (std::ranges::none_of(templates,
                             [&](auto& text) { return uses_parameter(text, sweep.name); }))
      throw Error(fmt::format("no command uses the parameter: write {{{}}} in one", sweep.name));
  }
  std::vector<Choice> all;
  for (std::size_t source = 0; source < templates.size(); ++source) {
    std::vector<Choice> own(1);
    own.front().second.source = source;
    for (const Sweep& sweep : sweeps)
      own = multiply(own, sweep, uses_parameter(templates[source], sweep.name));
    all.insert(all.end(), own.begin(), own.end());
    if (!sweeps.empty() && all.size() > kMostCommands) throw too_many_commands();
  }
  std::ranges::sort(all, {},
                    [](const Choice& each) { return std::tie(each.first, each.second.source); });
  std::vector<SweptCommand> commands;
  for (Choice& choice : all) commands.push_back(std::move(choice.second));
  return commands;
}

std::string substitute(std::string_view text, std::span<const Parameter> parameters) {
  std::string done;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool opens = text[at] == '{' && (at == 0 || text[at - 1] != '$');
    const std::size_t close = opens ? text.find('}', at) : text.npos;
    const auto found =
        close == text.npos
            ? parameters.end()
            : std::ranges::find(parameters, text.substr(at + 1, close - at - 1), &Parameter::name);
    if (found == parameters.end()) {
      done += text[at];
    } else {
      done += found->value;
      at = close;
    }
  }
  return done;
}

}  // namespace forge_stat::compare
