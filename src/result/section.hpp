#pragma once

#include <functional>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace forge_stat::inline result {

using Json = nlohmann::ordered_json;

// An array that grows with the number of tasks. As Json, each would take kilobytes, so its items
// are made and written one at a time.
struct LongList {
  std::string_view key;
  std::size_t size = 0;
  std::function<Json(std::size_t index)> item;
};
using LongLists = std::vector<LongList>;

// A part of a result that brings its own output, such as the scheduler's report.
class Section {
 public:
  virtual ~Section() = default;

  [[nodiscard]] virtual std::string_view key() const = 0;  // In --export-json.
  [[nodiscard]] virtual std::string text() const = 0;
  // It has an empty array in the place of each long list. Those refer to the section.
  [[nodiscard]] virtual Json json() const = 0;
  [[nodiscard]] virtual LongLists long_lists() const { return {}; }
};

using SectionPtr = std::shared_ptr<const Section>;
using Sections = std::vector<SectionPtr>;

inline std::string text_of(const Sections& sections) {
  std::string text;
  for (const SectionPtr& section : sections) text += section->text();
  return text;
}

}  // namespace forge_stat::inline result
