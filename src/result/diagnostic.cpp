#include "result/diagnostic.hpp"

#include <algorithm>
#include <iterator>
#include <set>

#include "base/escape.hpp"
#include "base/text.hpp"

#include <fmt/args.h>

namespace forge_stat::inline result {
namespace {

// The items of a list follow "; " too.
bool is_advice(std::string_view clause) {
  const auto verbs = words("build install mount raise run sample to try use");
  return std::ranges::count(verbs, take_word(clause)) > 0;
}

}  // namespace

std::string name_list(std::span<const std::string> names) {
  constexpr std::size_t kMostShown = 8;
  std::vector<std::string> distinct;
  for (const std::string& name : names) {
    std::string quoted = quote(name);
    if (std::ranges::find(distinct, quoted) == distinct.end()) {
      distinct.push_back(std::move(quoted));
    }
  }
  if (distinct.size() <= kMostShown) return join(distinct, ", ");
  return fmt::format("{} and {} more", join(std::span(distinct).first(kMostShown), ", "),
                     distinct.size() - kMostShown);
}

std::string Diagnostic::message() const {
  fmt::dynamic_format_arg_store<fmt::format_context> store;
  const auto push = [&]<typename Value>(const Value& value) {
    if constexpr (std::is_same_v<Value, Names>) {
      store.push_back(name_list(value));
    } else {
      store.push_back(value);
    }
  };
  for (const Argument& argument : arguments) std::visit(push, argument);
  const std::string text = fmt::vformat(wording, store);
  return command ? fmt::format("command {}: {}", *command + 1, text) : text;
}

void add_unique(Diagnostics& diagnostics, Diagnostic another) {
  if (std::ranges::find(diagnostics, another) != diagnostics.end()) return;
  diagnostics.push_back(std::move(another));
}

void add_unique(Diagnostics& diagnostics, std::span<const Diagnostic> more) {
  for (const Diagnostic& another : more) add_unique(diagnostics, another);
}

void add_for_name(Diagnostics& diagnostics, Diagnostic unnamed, std::string name) {
  auto same = std::ranges::find_if(diagnostics, [&](const Diagnostic& known) {
    return known.code == unnamed.code &&
           std::equal(known.arguments.begin() + 1, known.arguments.end(),
                      unnamed.arguments.begin() + 1);
  });
  if (same == diagnostics.end()) same = diagnostics.insert(same, std::move(unnamed));
  auto& names = std::get<Names>(same->arguments.front());
  if (names.empty() || names.back() != name) names.push_back(std::move(name));
}

std::vector<std::string> messages_of(std::span<const Diagnostic> diagnostics) {
  std::vector<std::string> messages;
  std::set<std::string> remedies;
  for (const Diagnostic& each : diagnostics) {
    std::string& message = messages.emplace_back(each.message());
    const std::size_t cut = message.rfind("; ");
    // Within quotes it is the user's text.
    if (cut == message.npos || !is_advice(std::string_view(message).substr(cut + 2)) ||
        std::ranges::count(message.substr(0, cut), '\'') % 2 != 0)
      continue;
    if (!remedies.insert(message.substr(cut)).second) message.erase(cut);
  }
  return messages;
}

std::string note_lines(std::span<const Diagnostic> diagnostics) {
  std::string lines;
  for (const std::string& message : messages_of(diagnostics)) lines += "# note: " + message + "\n";
  return lines;
}

std::optional<std::string> strict_failure(std::span<const Diagnostic> diagnostics) {
  Diagnostics warnings;
  std::ranges::copy_if(diagnostics, std::back_inserter(warnings), &Diagnostic::is_warning);
  if (warnings.empty()) return std::nullopt;
  return "--strict: " + join(messages_of(warnings), "\n  ");
}

}  // namespace forge_stat::inline result
