#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "check/rules.hpp"
#include "check/survey.hpp"

namespace forge_stat::impl::check {

struct Tried {
  Rule rule;
  Verdict verdict;
};

struct Findings {
  std::vector<Fact> facts;
  std::size_t planned = 0;  // How many rules will have been tried in the end.
  std::vector<Tried> tried;

  [[nodiscard]] std::size_t count(Outcome outcome) const;
};

// A report comes in pieces, so that if a kernel hangs, the log shows how far it got.
struct Style {
  std::string (*opening)(const Findings&);
  std::string (*latest_rule)(const Findings&);
  std::string (*closing)(const Findings&);
};

Style text_style();
Style tap_style();
Style json_style();  // Its closing is the whole document.

}  // namespace forge_stat::impl::check
