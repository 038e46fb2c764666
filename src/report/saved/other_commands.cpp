#include <algorithm>

#include "report/json.hpp"
#include "report/saved/saved_result.hpp"

namespace forge_stat::report {
namespace {

// The rows of the other commands stay as they are, and ours take the place of our earlier ones.
void merge_rows(Json& document, const nlohmann::json& earlier, const char* key, const Json& ours) {
  Json rows = Json::array();
  for (const nlohmann::json& row : earlier.value(key, nlohmann::json::array())) {
    if (row.value("command_index", std::size_t{0}) != ours["command_index"])
      rows.push_back(Json(row));
  }
  for (const Json& row : document.value(key, Json::array())) rows.emplace_back(ours).update(row);
  if (!rows.empty()) document[key] = std::move(rows);
}

}  // namespace

std::string with_other_commands(const Result& result, std::string_view earlier_text) {
  const auto earlier = nlohmann::json::parse(earlier_text.begin(), earlier_text.end());
  Json commands(earlier.at("commands"));

  Json document = Json::parse(export_json(result));
  // The document's own machine and scope are now those of this run.
  for (Json& command : commands) {
    command.emplace("machine", Json(earlier.value("machine", nlohmann::json::object())));
    command.emplace("scope", Json(earlier.value("scope", nlohmann::json::array())));
  }
  const auto is_ours = [&](const Json& command) { return command["words"] == document["command"]; };
  const std::size_t index =
      std::find_if(commands.begin(), commands.end(), is_ours) - commands.begin();
  const Json title = index < commands.size() ? commands[index]["command"] : Json(result.title);
  // It keeps its name and parameters, by which a suite knows it.
  commands[index].update(Json{
      {"command", title}, {"words", result.command}, {"run_elapsed_ns", result.run_elapsed_ns}});
  for (const char* key : {"machine", "scope"}) commands[index].erase(key);
  document["commands"] = std::move(commands);

  const Json ours{{"command", title}, {"command_index", index}};
  for (const char* key : {"counts", "regions", "metrics"}) merge_rows(document, earlier, key, ours);
  for (const char* key : {"comparison", "gates"}) {
    if (!document.contains(key)) continue;
    for (Json& row : document[key]) row.update(ours);
  }
  return json_text(std::move(document)) + '\n';
}

}  // namespace forge_stat::report
