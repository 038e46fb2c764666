#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tables/place.hpp"

// The JSON of the tables, which is flat objects of text. Everything here throws damaged().
namespace forge_stat::tables {

inline constexpr std::size_t kMaxJsonDepth = 8;
inline constexpr std::size_t kMaxObjectFields = 4096;
inline constexpr std::size_t kMaxFileObjects = 100'000;

struct JsonObject {
  // A number is given as its text. Any other value that is not a string has a text that no reader
  // of numbers accepts.
  std::vector<std::pair<std::string, std::string>> fields;
  Place place;

  // The first field of that name, or empty text.
  [[nodiscard]] std::string_view operator[](std::string_view key) const;
};

// `text` is the content of `place.file`. This reads the one object that starts at `place`.
JsonObject parse_object(std::string_view text, const Place& place);

// A whole file, which is a list of objects, or else a single one.
std::vector<JsonObject> parse_objects(std::string_view text, const std::string& file);

}  // namespace forge_stat::tables
