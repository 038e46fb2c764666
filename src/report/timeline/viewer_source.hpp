#pragma once

#include <string_view>

namespace forge_stat::report {

// The files of viewer/, defined by cmake/embed_viewer.cmake. The page has {{name}} placeholders.
std::string_view viewer_page();
std::string_view viewer_style();
std::string_view viewer_script();

}  // namespace forge_stat::report
