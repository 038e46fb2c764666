#pragma once

#include <optional>
#include <string>

#include "base/flag.hpp"
#include "report/flamegraph/flame_graph.hpp"
#include "report/report_file.hpp"

namespace forge_stat::report {

// --flamegraph, which refuses a name whose ending is not that of a format.
Flag flame_graph_flag(std::optional<std::string>& path);

// The file of --flamegraph.
class FlameGraphFile {
 public:
  // Throws Error now if it could not be written later, or could not hold so many commands.
  explicit FlameGraphFile(const std::string& path, std::size_t commands = 1);

  // With several profiles, the first is the baseline. Returns notes on what the format left out.
  // Throws Error, and then leaves an older file as it was.
  Diagnostics write(const std::vector<CommandProfile>& profiles, const FlameGraphTexts& texts);

 private:
  std::string path_;
  ReportFile file_;
};

}  // namespace forge_stat::report
