#include "metrics/formula.hpp"

#include <algorithm>
#include <cmath>

#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "forge_stat/error.hpp"

namespace forge_stat::metrics {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool is_in_name(char c) { return is_letter(c) || is_digit(c) || c == '.' || c == ':' || c == '-'; }

}  // namespace

class Formula::Parser {
 public:
  Parser(std::string_view text, const IsEvent& is_event) : text_(text), is_event_(is_event) {}

  Formula parse() {
    sum(0);
    if (peek() != ',' && at_ < text_.size()) fail("expected an operator");
    return std::move(formula_);
  }

  [[nodiscard]] std::size_t consumed() const { return at_; }

 private:
  char peek() {
    at_ = skip(at_, [](char c) { return c == ' ' || c == '\t' || c == '\n'; });
    return char_at(at_);
  }

  [[nodiscard]] char char_at(std::size_t at) const { return at < text_.size() ? text_[at] : '\0'; }

  template <typename Test>
  [[nodiscard]] std::size_t skip(std::size_t at, Test test) const {
    while (at < text_.size() && test(text_[at])) ++at;
    return at;
  }

  void emit(char operation) { formula_.steps_.push_back({Step::Kind::operation, operation}); }

  void sum(int depth) {
    product(depth);
    for (char operation = 0; (operation = peek()) == '+' || operation == '-'; emit(operation)) {
      ++at_;
      product(depth);
    }
  }

  void product(int depth) {
    factor(depth);
    for (char operation = 0; (operation = peek()) == '*' || operation == '/'; emit(operation)) {
      ++at_;
      factor(depth);
    }
  }

  void factor(int depth) {
    const char next = peek();
    if (depth > kMaxDepth) fail(fmt::format("nested more than {} deep", kMaxDepth));
    if (next == '-') {
      ++at_;
      formula_.steps_.emplace_back();
      factor(depth + 1);
      emit('-');
    } else if (next == '(') {
      ++at_;
      sum(depth + 1);
      if (peek() != ')') fail("expected ')'");
      ++at_;
    } else if (is_digit(next) || next == '.') {
      number();
    } else if (next == '"' || next == '\'') {
      const std::size_t close = text_.find(next, at_ + 1);
      if (close == std::string_view::npos) fail("this quote is never closed");
      event(text_.substr(at_ + 1, close - at_ - 1));
      at_ = close + 1;
    } else if (is_letter(next)) {
      const std::size_t end = end_of_event();
      event(text_.substr(at_, end - at_));
      at_ = end;
    } else {
      fail("expected an event, a number or '('");
    }
  }

  void number() {
    std::size_t end = skip(at_, [](char c) { return is_digit(c) || c == '.'; });
    if (char_at(end) == 'e' || char_at(end) == 'E') {
      end = skip(end + (char_at(end + 1) == '-' || char_at(end + 1) == '+' ? 2 : 1), is_digit);
    }
    const auto value = parse_double(text_.substr(at_, end - at_));
    if (!value) fail("this is not a number");
    formula_.steps_.push_back({.number = *value});
    at_ = end;
  }

  // The longest event that starts here: a whole word, pmu/terms/, or a word up to a minus sign.
  [[nodiscard]] std::size_t end_of_event() const {
    const auto is_event = [&](std::size_t end) { return is_event_(text_.substr(at_, end - at_)); };
    constexpr int kMostHyphens = 7;  // No event has more, and each is a place to try.
    int hyphens = 0;
    const std::size_t word_end =
        skip(at_, [&](char c) { return is_in_name(c) && (c != '-' || hyphens++ < kMostHyphens); });
    if (is_event(word_end)) return word_end;
    const std::size_t close = char_at(word_end) == '/' ? text_.find('/', word_end + 1) : text_.npos;
    const std::size_t terms_end = close == text_.npos ? word_end : skip(close + 1, is_letter);
    if (terms_end != word_end && is_event(terms_end)) return terms_end;
    for (std::size_t end = word_end - 1; end > at_; --end) {
      if (text_[end] == '-' && is_event(end)) return end;
    }
    // It is no event, and whoever resolves it will say why.
    const bool has_terms = text_.substr(word_end, terms_end - word_end).find('=') != text_.npos;
    return has_terms ? terms_end : word_end;
  }

  void event(std::string_view name) {
    std::vector<std::string>& events = formula_.events_;
    const std::size_t index = std::ranges::find(events, name) - events.begin();
    if (index == events.size()) events.emplace_back(name);
    formula_.steps_.push_back({.kind = Step::Kind::event, .event = index});
  }

  [[noreturn]] void fail(std::string_view problem) const {
    throw Error(fmt::format("bad formula\n  {}\n  {:{}}^ {}", printable(text_), "",
                            printable(text_.substr(0, at_)).size(), problem));
  }

  std::string_view text_;
  const IsEvent& is_event_;
  std::size_t at_ = 0;
  Formula formula_;
};

Formula Formula::take(std::string_view& text, const IsEvent& is_event) {
  if (text.size() > kMaxLength) {
    throw Error(fmt::format("formulas may be at most {} bytes long", kMaxLength));
  }
  Parser parser(text, is_event);
  Formula formula = parser.parse();
  for (const std::string_view word : words(text.substr(0, parser.consumed())))
    formula.text_ += word;
  text.remove_prefix(parser.consumed());
  return formula;
}

std::optional<double> Formula::evaluate(std::span<const double> values) const {
  std::vector<double> stack;
  for (const Step& step : steps_) {
    if (step.kind != Step::Kind::operation) {
      stack.push_back(step.kind == Step::Kind::event ? values[step.event] : step.number);
      continue;
    }
    const double right = stack.back();
    stack.pop_back();
    double& left = stack.back();
    if (step.operation == '/' && right == 0) return std::nullopt;
    if (step.operation == '+') left += right;
    if (step.operation == '-') left -= right;
    if (step.operation == '*') left *= right;
    if (step.operation == '/') left /= right;
    if (!std::isfinite(left)) return std::nullopt;
  }
  return stack.back();
}

}  // namespace forge_stat::metrics
