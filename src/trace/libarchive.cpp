#include "trace/libarchive.hpp"

#include "base/error.hpp"
#include "base/format.hpp"

namespace forge_stat::impl {

Libarchive::Libarchive(std::string_view purpose, const char* soname) : library(soname) {
  const bool loaded =
      library.bind(error_string, "archive_error_string") &&
      library.bind(filter_count, "archive_filter_count") &&
      library.bind(entry_pathname, "archive_entry_pathname") &&
      library.bind(read_new, "archive_read_new") && library.bind(read_free, "archive_read_free") &&
      library.bind(read_open, "archive_read_open") &&
      library.bind(read_next_header, "archive_read_next_header") &&
      library.bind(read_data_block, "archive_read_data_block") &&
      library.bind(read_support_format_raw, "archive_read_support_format_raw") &&
      library.bind(read_support_format_empty, "archive_read_support_format_empty") &&
      library.bind(read_support_format_tar, "archive_read_support_format_tar");
  if (!loaded) throw Error(fmt::format("{} needs {}: install libarchive13", purpose, soname));
}

}  // namespace forge_stat::impl
