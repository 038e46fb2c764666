#include "metrics/formula.hpp"

#include <algorithm>

#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "forge_stat/error.hpp"

namespace forge_stat::metrics {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool is_in_word(char c) { return is_letter(c) || is_digit(c); }
bool is_in_name(char c) { return is_in_word(c) || c == '.' || c == ':' || c == '-'; }
bool is_in_table_name(char c) { return (is_in_name(c) && c != '-') || c == '@' || c == '?'; }

struct Operator {
  char sign;
  int binding;
  Operation operation;
};

constexpr auto kOperators = std::to_array<Operator>({{'|', 1, Operation::either},
                                                     {'^', 2, Operation::only_one},
                                                     {'&', 3, Operation::both},
                                                     {'<', 4, Operation::less},
                                                     {'>', 4, Operation::greater},
                                                     {'+', 5, Operation::add},
                                                     {'-', 5, Operation::subtract},
                                                     {'*', 6, Operation::multiply},
                                                     {'/', 6, Operation::divide},
                                                     {'%', 6, Operation::remainder}});

struct Function {
  std::string_view name;
  Operation operation;
};

constexpr auto kFunctions = std::to_array<Function>({{"min", Operation::min},
                                                     {"max", Operation::max},
                                                     {"d_ratio", Operation::ratio},
                                                     {"has_event", Operation::has_event},
                                                     {"source_count", Operation::source_count},
                                                     {"strcmp_cpuid_str", Operation::is_cpu}});

std::string unescaped(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool escapes = text[at] == '\\' && at + 1 < text.size();
    plain += escapes ? text[++at] : (text[at] == '@' ? '/' : text[at]);
  }
  return plain;
}

}  // namespace

class Formula::Parser {
 public:
  // Without `is_event`, the text is a table's.
  explicit Parser(std::string_view text, const Knows* is_event = nullptr,
                  const Knows* is_metric = nullptr)
      : text_(text), is_event_(is_event), is_metric_(is_metric) {}

  Formula parse() {
    choice(0);
    if ((peek() != ',' || in_table()) && at_ < text_.size()) fail("expected an operator");
    return std::move(formula_);
  }

  [[nodiscard]] std::size_t consumed() const { return at_; }

 private:
  [[nodiscard]] bool in_table() const { return is_event_ == nullptr; }

  char peek() {
    at_ = skip_spaces(at_);
    return char_at(at_);
  }

  [[nodiscard]] char char_at(std::size_t at) const { return at < text_.size() ? text_[at] : '\0'; }

  template <typename Test>
  [[nodiscard]] std::size_t skip(std::size_t at, Test test) const {
    while (at < text_.size() && test(text_[at])) ++at;
    return at;
  }

  [[nodiscard]] std::size_t skip_spaces(std::size_t at) const {
    return skip(at, [](char c) { return c == ' ' || c == '\t' || c == '\n'; });
  }

  [[nodiscard]] std::string_view up_to(std::size_t end) const {
    return text_.substr(at_, end - at_);
  }

  void expect(char wanted) {
    if (peek() != wanted) fail(fmt::format("expected '{}'", wanted));
    ++at_;
  }

  bool take_keyword(std::string_view keyword) {
    peek();
    if (up_to(skip(at_, is_in_word)) != keyword) return false;
    at_ += keyword.size();
    return true;
  }

  std::size_t emit(const Step& step) {
    formula_.steps_.push_back(step);
    return formula_.steps_.size() - 1;
  }

  std::size_t emit_named(Operation operation, std::string name) {
    formula_.names_.push_back(std::move(name));
    return emit({.operation = operation, .name = formula_.names_.size() - 1});
  }

  std::size_t choice(int depth) {
    const std::size_t value = operators(1, depth);
    if (!take_keyword("if")) return value;
    const std::size_t condition = operators(1, depth);
    if (!take_keyword("else")) fail("expected 'else'");
    return emit({.operation = Operation::choose, .inputs = {value, condition, choice(depth + 1)}});
  }

  // Takes the operators that bind at least as tightly as `loosest`.
  std::size_t operators(int loosest, int depth) {
    std::size_t left = factor(depth);
    for (;;) {
      const auto* const next = std::ranges::find(kOperators, peek(), &Operator::sign);
      if (next == kOperators.end() || next->binding < loosest) return left;
      ++at_;
      const std::size_t right = operators(next->binding + 1, depth);
      left = emit({.operation = next->operation, .inputs = {left, right}});
    }
  }

  std::size_t factor(int depth) {
    const char next = peek();
    const int deepest = in_table() ? kMaxTableDepth : kMaxDepth;
    if (depth > deepest) fail(fmt::format("nested more than {} deep", deepest));
    if (next == '-') {
      ++at_;
      const std::size_t zero = emit({});
      return emit({.operation = Operation::subtract, .inputs = {zero, factor(depth + 1)}});
    }
    if (next == '(') {
      ++at_;
      const std::size_t inner = choice(depth + 1);
      expect(')');
      return inner;
    }
    if (is_digit(next) || next == '.') return number();
    if (next == '#') {
      const std::size_t end = skip(at_ + 1, is_in_word);
      if (end == at_ + 1) fail("expected a name after '#'");
      std::string literal = lower(up_to(end));
      at_ = end;
      return emit_named(Operation::literal, std::move(literal));
    }
    const std::size_t word_end = skip(at_, is_in_word);
    if (word_end == at_ || char_at(skip_spaces(word_end)) != '(')
      return emit_named(Operation::name, name());
    const auto* const function = std::ranges::find(kFunctions, up_to(word_end), &Function::name);
    if (function == kFunctions.end()) {
      fail("the functions are min, max, d_ratio, has_event, source_count and strcmp_cpuid_str");
    }
    at_ = skip_spaces(word_end) + 1;
    const std::size_t result = arguments_of(function->operation, depth + 1);
    expect(')');
    return result;
  }

  std::size_t arguments_of(Operation function, int depth) {
    if (function == Operation::is_cpu) return emit_named(function, cpu_pattern());
    if (function < Operation::add) return emit_named(function, name());
    const std::size_t first = choice(depth);
    expect(',');
    return emit({.operation = function, .inputs = {first, choice(depth)}});
  }

  // A regular expression, which may have parentheses of its own.
  std::string cpu_pattern() {
    int open = 0;
    const std::size_t end = skip(at_, [&](char c) {
      open += static_cast<int>(c == '(') - static_cast<int>(c == ')');
      return open >= 0;
    });
    const std::string_view pattern = trim(up_to(end));
    if (pattern.empty()) fail("expected a CPU's identity");
    at_ = end;
    return unescaped(pattern);
  }

  std::size_t number() {
    std::size_t end = skip(at_, [](char c) { return is_digit(c) || c == '.'; });
    if (char_at(end) == 'e' || char_at(end) == 'E') {
      end = skip(end + (char_at(end + 1) == '-' || char_at(end + 1) == '+' ? 2 : 1), is_digit);
    }
    const auto value = parse_double(up_to(end));
    if (!value) fail("this is not a number");
    at_ = end;
    return emit({.number = *value});
  }

  std::string name() {
    const char first = peek();
    if (first == '"' || first == '\'') {
      const std::size_t close = text_.find(first, at_ + 1);
      if (close == std::string_view::npos) fail("this quote is never closed");
      const std::string_view quoted = up_to(close).substr(1);
      at_ = close + 1;
      return std::string(quoted);
    }
    if (!is_letter(first)) fail("expected an event, a number or '('");
    const std::string_view escaped = up_to(end_of_table_name());
    const bool is_escaped = in_table() || escaped.find_first_of("@\\") != escaped.npos;
    const std::string_view taken = is_escaped ? escaped : up_to(end_of_typed_name());
    at_ += taken.size();
    return is_escaped ? unescaped(taken) : std::string(taken);
  }

  [[nodiscard]] std::size_t end_of_table_name() const {
    std::size_t end = skip(at_, is_in_table_name);
    while (char_at(end) == '\\' && end + 1 < text_.size()) end = skip(end + 2, is_in_table_name);
    return end;
  }

  // The longest event that starts here: a whole word, pmu/terms/, or a word up to a minus sign.
  // Failing that, the longest metric.
  [[nodiscard]] std::size_t end_of_typed_name() const {
    constexpr int kMostHyphens = 7;  // No event has more, and each is a place to try.
    int hyphens = 0;
    const std::size_t word_end =
        skip(at_, [&](char c) { return is_in_name(c) && (c != '-' || hyphens++ < kMostHyphens); });
    const std::size_t close = char_at(word_end) == '/' ? text_.find('/', word_end + 1) : text_.npos;
    const std::size_t terms_end = close == text_.npos ? word_end : skip(close + 1, is_letter);
    for (const Knows* knows : {is_event_, is_metric_}) {
      if (!*knows) continue;
      if ((*knows)(up_to(word_end))) return word_end;
      if (terms_end != word_end && (*knows)(up_to(terms_end))) return terms_end;
      for (std::size_t end = word_end - 1; end > at_; --end) {
        if (text_[end] == '-' && (*knows)(up_to(end))) return end;
      }
    }
    // It is no event, and whoever resolves it will say why.
    const bool has_terms = text_.substr(word_end, terms_end - word_end).find('=') != text_.npos;
    return has_terms ? terms_end : word_end;
  }

  [[noreturn]] void fail(std::string_view problem) const {
    if (in_table()) {
      constexpr std::size_t kShown = 24;
      const std::string_view rest = text_.substr(at_, kShown);
      throw Error(fmt::format("{}, at character {}, {}", problem, at_ + 1,
                              rest.empty() ? "where it ends" : "before " + quote(rest)));
    }
    throw Error(fmt::format("bad formula\n  {}\n  {:{}}^ {}", printable(text_), "",
                            printable(text_.substr(0, at_)).size(), problem));
  }

  std::string_view text_;
  const Knows* is_event_;
  const Knows* is_metric_;
  std::size_t at_ = 0;
  Formula formula_;
};

Formula Formula::take(std::string_view& text, const Knows& is_event, const Knows& is_metric) {
  if (text.size() > kMaxLength) {
    throw Error(fmt::format("formulas may be at most {} bytes long", kMaxLength));
  }
  Parser parser(text, &is_event, &is_metric);
  Formula formula = parser.parse();
  for (const std::string_view word : words(text.substr(0, parser.consumed()))) {
    formula.text_ += word == "if" || word == "else" ? fmt::format(" {} ", word) : std::string(word);
  }
  text.remove_prefix(parser.consumed());
  return formula;
}

Formula Formula::of_table(std::string_view text) {
  if (text.size() > kMaxTableLength) {
    throw Error(fmt::format("it is longer than {} bytes", kMaxTableLength));
  }
  return Parser(text).parse();
}

}  // namespace forge_stat::metrics
