#pragma once

#include <string_view>

namespace forge_stat::report {

// cmake/embed_viewer.cmake makes these from report/timeline/viewer. The page has {{name}} fields.
std::string_view viewer_page();
std::string_view viewer_style();
std::string_view viewer_script();

}  // namespace forge_stat::report
