#pragma once

#include <span>
#include <string>
#include <string_view>

#include "report/byte_output.hpp"
#include "result/diagnostic.hpp"
#include "result/section.hpp"

namespace forge_stat::report {

// The files of an offline page. Its HTML has {{name}} fields.
struct PageSource {
  std::string_view html;
  std::string_view style;
  std::string_view script;
};

// cmake/embed_page.cmake defines these. The first is the frame around each of the others.
PageSource shared_page();
PageSource timeline_page();
PageSource flame_graph_page();
PageSource comparison_page();

using FieldWriter = std::function<void(std::string_view field)>;

// `write_field` is called to write each field of the page's own HTML to `output`.
void write_page(const PageSource& source, std::string_view title, const ByteOutput& output,
                const FieldWriter& write_field);

// Lines of text as the content of an HTML element.
std::string page_text(std::string_view text);

// JSON that cannot end the script element around it.
std::string page_json(const Json& json);

// As showReports() in dom.js takes them.
Json page_notes(std::span<const Diagnostic> diagnostics);

}  // namespace forge_stat::report
