#pragma once

#include <archive.h>
#include <archive_entry.h>

#include <string_view>

#include "base/shared_library.hpp"

namespace forge_stat::impl {

// libarchive, loaded when the first file needs it. Its functions have their names without the
// archive_ in front.
//
// A libarchive that was built without some compressor offers to run a program in its place, and
// says so with ARCHIVE_WARN. Accept nothing but ARCHIVE_OK when adding a filter.
struct Libarchive {
  // Throws Error, which says that `purpose` needs the library, if it is missing.
  explicit Libarchive(std::string_view purpose, const char* soname = "libarchive.so.13");

  SharedLibrary library;  // For binding further functions.

  decltype(&archive_error_string) error_string = nullptr;
  decltype(&archive_filter_count) filter_count = nullptr;
  decltype(&archive_entry_pathname) entry_pathname = nullptr;
  decltype(&archive_read_new) read_new = nullptr;
  decltype(&archive_read_free) read_free = nullptr;
  decltype(&archive_read_open) read_open = nullptr;
  decltype(&archive_read_next_header) read_next_header = nullptr;
  decltype(&archive_read_data_block) read_data_block = nullptr;
  decltype(&archive_read_support_format_raw) read_support_format_raw = nullptr;
  decltype(&archive_read_support_format_empty) read_support_format_empty = nullptr;
  decltype(&archive_read_support_format_tar) read_support_format_tar = nullptr;
};

}  // namespace forge_stat::impl
