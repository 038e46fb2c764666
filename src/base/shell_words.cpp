#include "base/shell_words.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "forge_stat/error.hpp"

namespace forge_stat::inline base {
namespace {

bool is_among(char character, std::string_view set) { return set.find(character) != set.npos; }

class ShellSplitter {
 public:
  explicit ShellSplitter(std::string_view line) : line_(line), rest_(line) {}

  ShellWords split() {
    while (!rest_.empty()) {
      const char next = take();
      if (is_among(next, " \t\n")) {
        end_word();
        if (next == '\n' && !result_.words.empty() && !trim(rest_).empty()) note_ignored(next);
      } else if (next == '#' && !word_) {
        rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
      } else if (next == '\'' || next == '"') {
        take_quoted(next);
      } else if (next == '\\' && !rest_.empty()) {
        take_escaped();
      } else {
        if (is_among(next, "|&;<>()$`*?") || (next == '~' && !word_)) note_ignored(next);
        word() += next;
      }
    }
    end_word();
    return std::move(result_);
  }

 private:
  char take() {
    const char next = rest_.front();
    rest_.remove_prefix(1);
    return next;
  }

  std::string& word() { return word_ ? *word_ : word_.emplace(); }

  void end_word() {
    if (word_) result_.words.push_back(*std::exchange(word_, std::nullopt));
  }

  void note_ignored(char character) {
    if (result_.ignored == 0) result_.ignored = character;
  }

  void take_escaped() {
    const char next = take();
    if (next != '\n') word() += next;
  }

  void take_quoted(char mark) {
    word();  // Even '' is a word.
    while (!rest_.empty()) {
      const char next = take();
      if (next == mark) return;
      if (mark == '"' && next == '\\' && !rest_.empty() && is_among(rest_.front(), "$`\"\\\n")) {
        take_escaped();
        continue;
      }
      if (mark == '"' && is_among(next, "$`")) note_ignored(next);
      word() += next;
    }
    throw Error(fmt::format("the command {} has a {} that is not closed", quote(line_), mark));
  }

  std::string_view line_;
  std::string_view rest_;
  std::optional<std::string> word_;
  ShellWords result_;
};

}  // namespace

ShellWords split_like_shell(std::string_view line) { return ShellSplitter(line).split(); }

}  // namespace forge_stat::inline base
