#pragma once

#include <nlohmann/json.hpp>

#include "command/driver.hpp"

namespace forge_stat {

// For tests that read the document of --export-json.
class ExportingTest : public CommandTest {
 protected:
  // Runs in the test's folder, and exports to out.json there.
  Program exporting(const std::string& options, const Words& command,
                    std::optional<User> user = {}) {
    Program program = stat_program(words_of(options + " --export-json out.json") + command, user);
    program.folder = folder.path();
    return program;
  }

  nlohmann::json document(const std::string& name = "out.json") {
    return nlohmann::json::parse(read_file(folder / name).value());
  }

  nlohmann::json row(std::size_t index) { return document()["counts"].at(index); }
  double ms(std::size_t index) { return row(index)["value"].get<double>() / 1e6; }

  // Those of the diagnostics, with spaces between. A warning begins with "!".
  std::string codes() {
    Words found;
    for (const nlohmann::json& each :
         document().at("diagnostics").get<std::vector<nlohmann::json>>()) {
      const std::string code = each["code"];
      // An ordinary user gets these for any event.
      if (code == "user_mode_only" || code == "clock_ignores_levels") continue;
      found.push_back((each["severity"] == "warning" ? "!" : "") + code);
    }
    return join(found, " ");
  }
};

}  // namespace forge_stat
