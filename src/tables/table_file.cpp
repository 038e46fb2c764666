#include "tables/table_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/escape.hpp"
#include "base/fd.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace forge_stat::tables {
namespace {

bool is_escaped(std::string_view text, std::size_t at) {
  std::size_t start = at;
  while (start > 0 && text[start - 1] == '\\') --start;
  return (at - start) % 2 == 1;
}

// Takes `wanted` off the front of `text`, with any white space before it.
bool take_character(std::string_view& text, char wanted) {
  while (!text.empty() && static_cast<unsigned char>(text.front()) <= ' ') text.remove_prefix(1);
  if (!text.starts_with(wanted)) return false;
  text.remove_prefix(1);
  return true;
}

}  // namespace

TableFile::TableFile(std::string path) : path_(std::move(path)) {
  const auto failure = [&](int code) { return system_error("cannot read " + quote(path_), code); };
  const Fd file(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  struct stat about{};
  if (!file || fstat(file.get(), &about) != 0) throw failure(errno);
  const auto size = static_cast<std::size_t>(about.st_size);
  if (!S_ISREG(about.st_mode) || size > kMaxTableFileBytes) {
    throw Error(fmt::format("{} is not a table: that is a regular file of at most {} MiB",
                            quote(path_), kMaxTableFileBytes >> 20));
  }
  if (size == 0) return;
  void* const start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file.get(), 0);
  if (start == MAP_FAILED) throw failure(errno);
  text_ = {static_cast<const char*>(start), size};
}

TableFile::TableFile(TableFile&& other) noexcept
    : path_(std::move(other.path_)), text_(std::exchange(other.text_, {})) {}

TableFile::~TableFile() {
  if (!text_.empty()) munmap(const_cast<char*>(text_.data()), text_.size());
}

std::vector<TableFile::Field> TableFile::fields(std::string_view key) const {
  // A file that was cut short would otherwise just seem to have fewer entries.
  if (!trim(text_).ends_with(']')) report_damage(0);
  const std::string quoted = fmt::format("\"{}\"", key);
  std::vector<Field> found;
  std::string_view rest = text_;
  while (const void* hit = memmem(rest.data(), rest.size(), quoted.data(), quoted.size())) {
    const auto offset = static_cast<std::size_t>(static_cast<const char*>(hit) - text_.data());
    rest = text_.substr(offset + quoted.size());
    if (is_escaped(text_, offset) || !take_character(rest, ':')) continue;
    if (!take_character(rest, '"')) report_damage(offset);
    found.push_back({rest.substr(0, rest.find('"')), offset});
  }
  return found;
}

JsonObject TableFile::object_around(const Field& field) const {
  bool in_string = false;
  std::size_t depth = 0;
  for (std::size_t at = field.offset; at-- > 0;) {
    const char c = text_[at];
    if (c == '"' && !is_escaped(text_, at)) in_string = !in_string;
    if (in_string) continue;
    if (c == '}') ++depth;
    if (c == '{' && depth-- == 0) {
      // With a brace or a quote missing, this may be the start of some other entry.
      JsonObject object = parse_object(text_, {path_, at});
      const auto holds_it = [&](const auto& one) { return one.second == field.value; };
      if (std::ranges::any_of(object.fields, holds_it)) return object;
      break;
    }
  }
  report_damage(field.offset);
}

// The parser says better what is wrong and where, if the fault is in the JSON itself.
void TableFile::report_damage(std::size_t offset) const {
  (void)objects();
  throw damaged({path_, offset}, "expected a list of entries, with names in plain text");
}

}  // namespace forge_stat::tables
