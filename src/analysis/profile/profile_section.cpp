#include <algorithm>
#include <tuple>

#include "analysis/profile/profile_report.hpp"
#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "report/counts/cells.hpp"
#include "report/json.hpp"
#include "report/text_table.hpp"
#include "trace/byte_cursor.hpp"

namespace forge_stat::analysis {
namespace {

std::string shortened_name(const std::string& name) {
  constexpr std::size_t kLongest = 64;
  if (name.size() <= kLongest) return name;
  return std::string(trace::start_of_text(name, kLongest - 3)) + "...";
}

class FunctionsSection final : public ProfileSection {
 public:
  explicit FunctionsSection(ProfileReport report) : report_(std::move(report)) {}

  [[nodiscard]] std::string_view key() const override { return "profile"; }
  [[nodiscard]] const Profile& profile() const override { return report_.profile; }

  [[nodiscard]] std::string text() const override {
    std::string text;
    for (std::size_t index = 0; index < report_.events.size(); ++index)
      text += event_text(report_.profile.events[index], report_.events[index]);
    return text;
  }

  [[nodiscard]] Json json() const override {
    Json events = Json::array();
    for (std::size_t index = 0; index < report_.events.size(); ++index)
      events.push_back(event_json(report_.profile.events[index], report_.events[index]));
    return events;
  }

 private:
  [[nodiscard]] std::string event_text(const EventProfile& event,
                                       const ProfileReport::Event& ranked) const {
    const auto weight = [&](std::uint64_t value) {
      return event.unit == "ns" && value != 0 ? report::duration_text(value)
                                              : std::to_string(value);
    };
    std::string text = fmt::format(" Profile of {}: {} in {}", printable(event.event),
                                   weight(event.total), plural(event.samples, "sample"));
    if (ranked.lost > 0U) text += fmt::format(", and {} lost", *ranked.lost);
    if (event.self_by_run.size() > 1)
      text += fmt::format(", summed over {} runs", event.self_by_run.size());
    text += '\n' + coverage_line(report_.coverage);
    if (ranked.rows.empty()) return text;

    const auto shown = report::first_of(ranked.rows, kProfileLines);
    const bool any_source = std::ranges::any_of(
        shown, [&](const auto& row) { return report_.profile.functions[row.function].line != 0; });
    report::TextTable table(
        {"self", "%", "inclusive", "%", "<function", "<object", any_source ? "<source" : "<"});
    for (const ProfileReport::Row& row : shown) {
      const ProfiledFunction& function = report_.profile.functions[row.function];
      table.add({weight(row.self), report::percent_text(row.self, event.total),
                 ranked.has_stacks ? weight(row.inclusive) : "-",
                 ranked.has_stacks ? report::percent_text(row.inclusive, event.total) : "-",
                 shortened_name(function.name), std::string(file_name_of(function.object)),
                 function.line != 0
                     ? fmt::format("{}:{}", file_name_of(function.file), function.line)
                     : ""});
    }
    return text + table.text() + report::more_line(ranked.rows.size(), shown.size(), "functions") +
           '\n';
  }

  [[nodiscard]] Json event_json(const EventProfile& event,
                                const ProfileReport::Event& ranked) const {
    Json json{{"event", event.event},
              {"unit", event.unit},
              {"total", event.total},
              {"samples", event.samples},
              {"lost", ranked.lost},
              {"runs", event.self_by_run.size()},
              {"covers", coverage_json(report_.coverage)}};
    json["functions"] = report::json_array(ranked.rows, [&](const ProfileReport::Row& row) {
      const ProfiledFunction& function = report_.profile.functions[row.function];
      Json entry = Json::object();
      entry["name"] = function.name;
      entry["object"] = function.object;
      entry["self"] = row.self;
      entry["inclusive"] = ranked.has_stacks ? Json(row.inclusive) : Json();
      entry["file"] = report::text_or_null(function.file);
      entry["line"] = function.line != 0 ? Json(function.line) : Json();
      return entry;
    });
    return json;
  }

  ProfileReport report_;
};

}  // namespace

std::vector<ProfileReport::Row> rank_functions(const Profile& profile, const EventProfile& event) {
  std::vector<ProfileReport::Row> rows(profile.functions.size());
  std::vector<const ProfiledStack*> last_seen_in(rows.size());
  for (const ProfiledStack& stack : event.stacks) {
    rows[stack.frames.back()].self += stack.weight;
    for (const std::uint32_t function : stack.frames) {
      if (std::exchange(last_seen_in[function], &stack) == &stack) continue;
      rows[function].function = function;
      rows[function].inclusive += stack.weight;
    }
  }
  std::erase_if(rows, [](const auto& row) { return row.inclusive == 0; });
  std::ranges::sort(rows, [&](const auto& a, const auto& b) {
    return std::tie(b.self, b.inclusive, profile.functions[a.function].name, a.function) <
           std::tie(a.self, a.inclusive, profile.functions[b.function].name, b.function);
  });
  return rows;
}

SectionPtr profile_section(ProfileReport report) {
  return std::make_shared<FunctionsSection>(std::move(report));
}

}  // namespace forge_stat::analysis
