#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace forge_stat::inline result {

using Json = nlohmann::ordered_json;

// A part of a result that brings its own output, such as the scheduler's report.
class Section {
 public:
  virtual ~Section() = default;

  [[nodiscard]] virtual std::string_view key() const = 0;  // In --export-json.
  [[nodiscard]] virtual std::string text() const = 0;
  [[nodiscard]] virtual Json json() const = 0;
};

using SectionPtr = std::shared_ptr<const Section>;
using Sections = std::vector<SectionPtr>;

inline std::string text_of(const Sections& sections) {
  std::string text;
  for (const SectionPtr& section : sections) text += section->text();
  return text;
}

}  // namespace forge_stat::inline result
