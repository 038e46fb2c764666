#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "tables/json_objects.hpp"

namespace forge_stat::tables {

inline constexpr std::size_t kMaxTableFileBytes = std::size_t{32} << 20;

// One file of a table, mapped into memory. Parsing a model's megabytes of JSON would take longer
// than all the rest of a short run, so an entry is found by its bytes, and only it is parsed.
class TableFile {
 public:
  // A field with a string for its value, as it stands in the file.
  struct Field {
    std::string_view value;
    std::size_t offset = 0;
  };

  // Throws Error unless it is a regular file within the limit.
  explicit TableFile(std::string path);
  TableFile(TableFile&& other) noexcept;
  TableFile& operator=(TableFile&&) = delete;
  ~TableFile();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string_view text() const { return text_; }

  // Every field that is called `key`. These throw damaged() for the damage that they come across.
  [[nodiscard]] std::vector<Field> fields(std::string_view key) const;
  [[nodiscard]] JsonObject object_around(const Field& field) const;

  // Parses all of it, and so finds any damage.
  [[nodiscard]] std::vector<JsonObject> objects() const { return parse_objects(text_, path_); }

 private:
  [[noreturn]] void report_damage(std::size_t offset) const;

  std::string path_;
  std::string_view text_;
};

}  // namespace forge_stat::tables
