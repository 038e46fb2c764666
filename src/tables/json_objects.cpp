#include "tables/json_objects.hpp"

#include <iterator>

// This file is part of libforge_stat.a, so its copy of the JSON library gets a namespace of its
// own, which cannot clash with the copy in a user's program.
#define JSON_NO_IO
#define nlohmann forge_stat_nlohmann
#include <nlohmann/json.hpp>
#undef nlohmann

#include "base/escape.hpp"
#include "base/format.hpp"

namespace forge_stat::tables {
namespace {

using Json = forge_stat_nlohmann::json;
namespace json_detail = forge_stat_nlohmann::detail;

// The parser does not tell its handler where it is, so this iterator does.
struct TellingIterator {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  const char* at;
  const char** reached;

  reference operator*() const { return *at; }
  TellingIterator& operator++() {
    *reached = ++at;
    return *this;
  }
  bool operator==(const TellingIterator& other) const { return at == other.at; }
};

// Takes the parser's callbacks. No tree is built, so memory stays in proportion to the file.
class ObjectCollector {
 public:
  ObjectCollector(std::string_view text, const std::string& file) : text_(text), file_(file) {}

  std::vector<JsonObject> collect(std::size_t from, bool to_the_end) {
    const char* const end = text_.data() + text_.size();
    reached_ = text_.data() + from;
    // json::sax_parse() would also bring in the readers of binary formats, and with them libm.
    using Input = json_detail::iterator_input_adapter<TellingIterator>;
    json_detail::parser<Json, Input>(Input({reached_, &reached_}, {end, &reached_}))
        .sax_parse(this, to_the_end);
    // The parser takes a NUL for the end of the file.
    if (to_the_end && (reached_ != end || text_.ends_with('\0'))) throw fault("it has a NUL byte");
    return std::move(objects_);
  }

  bool null() { return value("null"); }
  bool boolean(bool truth) { return value(truth ? "true" : "false"); }
  bool number_integer(std::int64_t number) { return value(fmt::format("{}", number)); }
  bool number_unsigned(std::uint64_t number) { return value(fmt::format("{}", number)); }
  bool number_float(double /*number*/, const std::string& text) { return value(text); }
  bool string(const std::string& text) { return value(text); }
  bool binary(const Json::binary_t& /*bytes*/) { return false; }

  bool start_object(std::size_t /*size*/) {
    if (depth_ >= field_depth_) return descend("{...}");
    if (objects_.size() == kMaxFileObjects) {
      throw fault(fmt::format("it has more than {} entries", kMaxFileObjects));
    }
    objects_.push_back({{}, here()});
    ++depth_;
    return true;
  }

  bool start_array(std::size_t /*size*/) {
    if (depth_ > 0) return descend("[...]");
    field_depth_ = 2;
    ++depth_;
    return true;
  }

  bool key(const std::string& name) {
    if (depth_ != field_depth_) return true;
    auto& fields = objects_.back().fields;
    if (fields.size() == kMaxObjectFields) {
      throw fault(fmt::format("an entry has more than {} fields", kMaxObjectFields));
    }
    fields.emplace_back(name, "");
    return true;
  }

  bool end_object() { return ascend(); }
  bool end_array() { return ascend(); }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const std::exception& error) {
    // The message starts with a code and a place, and may end with any amount of the input.
    std::string_view cause = error.what();
    const std::size_t dash = cause.find(" - ");
    cause.remove_prefix(dash != cause.npos ? dash + 3 : cause.find("] ") + 2);
    throw fault(printable(cause.substr(0, std::min<std::size_t>(cause.find("; last read"), 160))));
  }

 private:
  bool value(std::string_view text) {
    if (depth_ < field_depth_) throw fault("expected an entry in braces");
    if (depth_ == field_depth_) objects_.back().fields.back().second = text;
    return true;
  }

  bool descend(std::string_view stand_in) {
    value(stand_in);
    if (++depth_ > kMaxJsonDepth)
      throw fault(fmt::format("it nests deeper than {}", kMaxJsonDepth));
    return true;
  }

  bool ascend() {
    --depth_;
    return true;
  }

  // The last byte that the parser has read.
  [[nodiscard]] Place here() const {
    const auto done = static_cast<std::size_t>(reached_ - text_.data());
    return {file_, done > 0 ? done - 1 : 0};
  }

  [[nodiscard]] Error fault(std::string_view problem) const { return damaged(here(), problem); }

  std::string_view text_;
  const std::string& file_;
  const char* reached_ = nullptr;
  std::vector<JsonObject> objects_;
  std::size_t depth_ = 0;
  std::size_t field_depth_ = 1;  // 2 in a list of objects.
};

}  // namespace

std::string_view JsonObject::operator[](std::string_view key) const {
  for (const auto& [name, text] : fields) {
    if (name == key) return text;
  }
  return {};
}

JsonObject parse_object(std::string_view text, const Place& place) {
  if (!text.substr(place.offset).starts_with('{')) throw damaged(place, "expected '{'");
  return std::move(ObjectCollector(text, place.file).collect(place.offset, false).front());
}

std::vector<JsonObject> parse_objects(std::string_view text, const std::string& file) {
  return ObjectCollector(text, file).collect(0, true);
}

}  // namespace forge_stat::tables
