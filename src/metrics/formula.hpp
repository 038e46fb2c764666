#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace forge_stat::metrics {

enum class Operation : std::uint8_t {
  number,
  name,          // An event, or another metric.
  literal,       // #smt_on
  has_event,     // This and the next two take a name rather than a value.
  source_count,  //
  is_cpu,        // strcmp_cpuid_str()
  assumed,       // A number that was not measured. Only linking makes these.
  add,
  subtract,
  multiply,
  divide,
  remainder,
  less,
  greater,
  both,
  either,
  only_one,
  min,
  max,
  ratio,   // d_ratio()
  choose,  // inputs[0] if inputs[1] else inputs[2]
};

// A formula is a list of these, in which each follows its inputs. Nothing needs to recurse over it.
struct Step {
  Operation operation = Operation::number;
  double number = 0;
  std::size_t name = 0;
  std::array<std::size_t, 3> inputs{};

  [[nodiscard]] std::size_t arity() const {
    if (operation == Operation::choose) return 3;
    return operation >= Operation::add ? 2 : 0;
  }
};

// A formula in perf's language, as it was written. Its names mean nothing yet.
class Formula {
 public:
  static constexpr std::size_t kMaxLength = 4096;
  static constexpr int kMaxDepth = 32;
  static constexpr std::size_t kMaxTableLength = 65536;
  static constexpr int kMaxTableDepth = 128;

  // Typed names hold '-' and '/' themselves, so only knowing them can tell where one ends.
  using Knows = std::function<bool(std::string_view)>;

  // Takes a typed formula off the front of `text`, up to a comma or the end. Throws Error.
  static Formula take(std::string_view& text, const Knows& is_event, const Knows& is_metric = {});

  // The whole of a table's formula, where a name escapes its '-' and has '@' for '/'. Throws Error.
  static Formula of_table(std::string_view text);

  // The last is the result.
  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  // As typed, less the spaces that it does not need.
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  class Parser;

  std::string text_;
  std::vector<Step> steps_;
  std::vector<std::string> names_;
};

}  // namespace forge_stat::metrics
