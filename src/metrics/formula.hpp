#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace forge_stat::metrics {

// Arithmetic over events: + - * /, parentheses and numbers.
class Formula {
 public:
  static constexpr std::size_t kMaxLength = 4096;
  static constexpr int kMaxDepth = 32;

  // Event names hold '-' and '/' themselves, so only knowing the events can tell where one ends.
  using IsEvent = std::function<bool(std::string_view)>;

  // Takes a formula off the front of `text`, up to a comma or the end. Throws Error.
  static Formula take(std::string_view& text, const IsEvent& is_event);

  // In order of first use, without repeats.
  [[nodiscard]] const std::vector<std::string>& events() const { return events_; }

  // As typed, less its spaces.
  [[nodiscard]] const std::string& text() const { return text_; }

  // `values` parallels events(). Nothing if it divides by zero or overflows.
  [[nodiscard]] std::optional<double> evaluate(std::span<const double> values) const;

 private:
  class Parser;

  // In postfix order.
  struct Step {
    enum class Kind : std::uint8_t { number, event, operation };
    Kind kind = Kind::number;
    char operation = 0;
    double number = 0;
    std::size_t event = 0;
  };

  std::string text_;
  std::vector<Step> steps_;
  std::vector<std::string> events_;
};

}  // namespace forge_stat::metrics
