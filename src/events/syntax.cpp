#include "events/syntax.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/modifiers.hpp"
#include "events/probe_points.hpp"
#include "events/text_error.hpp"

namespace forge_stat::events {
namespace {

bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_control(char c) { return static_cast<unsigned char>(c) < ' ' || c == '\x7f'; }
bool is_word(char c) {
  return c > ' ' && c < '\x7f' && std::string_view(",{}<>/'\"\\").find(c) == std::string_view::npos;
}
bool is_key(char c) { return is_word(c) && c != '='; }

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  std::vector<GroupSpec> list() {
    std::vector<GroupSpec> groups{group()};
    while (take(',')) groups.push_back(group());
    if (!at_end()) throw unexpected("events are separated by commas");
    return groups;
  }

 private:
  GroupSpec group() {
    skip_spaces();
    const std::size_t begin = at_;
    GroupSpec group;
    const std::string_view name = take_while(is_word);
    skip_spaces();
    if (at_opening_bracket()) {
      group.name = name;
      bracketed_members(group);
    } else {
      at_ = begin;
      group.members.push_back(event());
    }
    group.text = trim(since(begin));
    return group;
  }

  void bracketed_members(GroupSpec& group) {
    const std::string_view opening = text_.substr(at_++, 1);
    const char closing = opening == "{" ? '}' : '>';
    group.bracketed = true;
    group.members.push_back(event());
    while (take(',')) group.members.push_back(event());
    if (at_end()) {
      throw EventTextError(opening, "this group is never closed", fmt::format("add '{}'", closing));
    }
    if (at_opening_bracket()) throw nested();
    if (!take(closing)) throw unexpected(fmt::format("expected ',' or '{}'", closing));
    if (take(':')) group.modifiers = take_while(is_word);
  }

  EventSpec event() {
    skip_spaces();
    const std::size_t begin = at_;
    if (at_opening_bracket()) throw nested();
    skip_file_of_probe_point();
    take_while(is_word);
    if (at_ == begin) throw unexpected("expected an event name");
    if (since(begin).starts_with("mem:") && peek() == '/' && is_digit(peek(1))) {
      ++at_;  // A breakpoint's length, not the start of terms.
      take_while(is_word);
    }
    EventSpec event;
    event.name = since(begin);
    if (peek() == '/') {
      terms(event);
    } else if (const auto point = ProbePointName::parse(event.name)) {
      event.modifiers = point->modifiers();
      if (!event.modifiers.empty()) event.name.remove_suffix(event.modifiers.size() + 1);
    } else if (const std::size_t colon = event.name.rfind(':');
               colon != std::string_view::npos && colon > 0 &&
               only_modifier_letters(event.name.substr(colon + 1))) {
      event.modifiers = event.name.substr(colon + 1);
      event.name = event.name.substr(0, colon);
    }
    event.text = since(begin);
    return event;
  }

  // A path may hold slashes, spaces and letters that are not ASCII.
  void skip_file_of_probe_point() {
    const std::string_view rest = text_.substr(at_);
    const std::string_view first = rest.substr(0, rest.find(','));
    const auto point = ProbePointName::parse(first);
    if (!point || std::ranges::any_of(point->file, is_control)) return;
    const std::size_t size = point->prefix.size() + point->file.size();
    // Without a second colon or a path, it may be a tracepoint of a system that is called uprobe.
    if (size < first.size() || point->file.starts_with('.') || point->file.starts_with('/'))
      at_ += size;
  }

  void terms(EventSpec& event) {
    const std::string_view opening = text_.substr(at_++, 1);
    event.has_terms = true;
    if (!take('/')) {
      event.terms.push_back(term());
      while (take(',')) event.terms.push_back(term());
      if (at_end()) throw EventTextError(opening, "these terms are never closed", "add '/'");
      if (!take('/')) throw unexpected("expected ',' or '/'");
    }
    if (peek() == ':') throw unexpected("modifiers follow the '/' without a colon");
    event.modifiers = take_while(is_word);
  }

  TermSpec term() {
    skip_spaces();
    TermSpec term{take_while(is_key)};
    if (term.key.empty()) throw unexpected("expected a term");
    if (!take('=')) return term;
    skip_spaces();
    if (peek() == '\'' || peek() == '"') {
      term.value = quoted();
    } else {
      term.value = take_while(is_word);
      if (term.value->empty()) throw unexpected("expected a value");
    }
    return term;
  }

  std::string_view quoted() {
    const std::size_t begin = at_++;
    while (!at_end() && peek() != text_[begin]) {
      if (is_control(peek())) throw unexpected("a value cannot hold control characters");
      ++at_;
    }
    if (at_end()) throw EventTextError(text_.substr(begin, 1), "this quote is never closed");
    const std::string_view value = since(begin + 1);
    ++at_;
    return value;
  }

  [[nodiscard]] char peek(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }
  [[nodiscard]] bool at_end() const { return at_ == text_.size(); }
  [[nodiscard]] bool at_opening_bracket() const { return peek() == '{' || peek() == '<'; }
  [[nodiscard]] std::string_view since(std::size_t begin) const {
    return text_.substr(begin, at_ - begin);
  }

  std::string_view take_while(bool (*belongs)(char)) {
    const std::size_t begin = at_;
    while (belongs(peek())) ++at_;
    return since(begin);
  }
  void skip_spaces() { take_while(is_space); }

  // Skips spaces, then `wanted` if it is next.
  bool take(char wanted) {
    skip_spaces();
    if (peek() != wanted) return false;
    ++at_;
    return true;
  }

  [[nodiscard]] EventTextError nested() const {
    return {text_.substr(at_, 1), "a group cannot hold another group"};
  }

  [[nodiscard]] EventTextError unexpected(std::string_view hint) const {
    if (at_end()) return {text_.substr(at_), "the event text ends too soon", hint};
    std::size_t size = 1;
    while ((peek(size) & 0xc0) == 0x80) ++size;  // The rest of a UTF-8 character.
    const std::string_view place = text_.substr(at_, size);
    return {place, "unexpected " + brief(place) + " in the event text", hint};
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

}  // namespace

std::vector<GroupSpec> parse_events(std::string_view text) {
  if (text.size() > kMaxEventTextBytes) {
    throw EventTextError(text.substr(kMaxEventTextBytes, 1),
                         fmt::format("the event text is longer than {} bytes", kMaxEventTextBytes));
  }
  return Parser(text).list();
}

}  // namespace forge_stat::events
