#include "report/page/page.hpp"

#include <algorithm>

#include "base/escape.hpp"
#include "base/format.hpp"
#include "report/json.hpp"

namespace forge_stat::report {
namespace {

void fill_fields(std::string_view html, const ByteOutput& output, const FieldWriter& write_field) {
  for (std::size_t open = 0; (open = html.find("{{")) != std::string_view::npos;) {
    const std::size_t close = html.find("}}", open);
    output(html.substr(0, open));
    write_field(html.substr(open + 2, close - open - 2));
    html.remove_prefix(close + 2);
  }
  output(html);
}

}  // namespace

void write_page(const PageSource& source, std::string_view title, const ByteOutput& output,
                const FieldWriter& write_field) {
  const PageSource shared = shared_page();
  fill_fields(shared.html, output, [&](std::string_view field) {
    if (field == "title") output(page_text(title));
    if (field == "style") output(std::string(shared.style).append(source.style));
    if (field == "body") fill_fields(source.html, output, write_field);
    if (field == "script") output(std::string(shared.script).append(source.script));
  });
}

std::string page_text(std::string_view text) {
  std::string html;
  for (std::size_t from = 0; from < text.size();) {
    const std::size_t to = std::min(text.find('\n', from), text.size());
    if (from > 0) html += '\n';
    for (const char c : printable(text.substr(from, to - from))) {
      if (c == '<' || c == '>' || c == '&') {
        html += fmt::format("&#{};", int{c});
      } else {
        html += c;
      }
    }
    from = to + 1;
  }
  return html;
}

std::string page_json(const Json& json) {
  std::string text;
  for (const char c : json_text(json, -1)) {
    if (c == '<') {
      text += "\\u003c";
    } else {
      text += c;
    }
  }
  return text;
}

Json page_notes(std::span<const Diagnostic> diagnostics) {
  return json_array(diagnostics, [](const Diagnostic& each) {
    return Json::object({{"text", printable(each.message())}, {"warning", each.is_warning()}});
  });
}

}  // namespace forge_stat::report
