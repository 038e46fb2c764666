#pragma once

#include <string>

#include "base/roots.hpp"

namespace forge_stat::cli {

// --import-tables: installs the tables in a folder or a tarball, and says what it did. Throws
// Error.
void import_tables(const std::string& path, const Roots& roots);

}  // namespace forge_stat::cli
