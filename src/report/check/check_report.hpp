#pragma once

#include <string>

#include "result/check_findings.hpp"

namespace forge_stat::report {

// A report comes in pieces, so that if a kernel hangs, the log shows how far it got.
struct CheckStyle {
  std::string (*opening)(const CheckFindings&);
  std::string (*latest_rule)(const CheckFindings&);
  std::string (*closing)(const CheckFindings&);
};

CheckStyle text_style();
CheckStyle tap_style();
CheckStyle json_style();  // Its closing is the whole document.

}  // namespace forge_stat::report
