#include "trace/import/archive/module/archive.hpp"

#include <archive.h>
#include <archive_entry.h>

#include "base/module.hpp"

namespace forge_stat::trace {
namespace {

using enum ArchiveModule::Status;

bool enable_archive_format(archive* reader, std::string_view format) {
  if (format == "tar") return archive_read_support_format_tar(reader) == ARCHIVE_OK;
  archive_read_support_format_raw(reader);
  archive_read_support_format_empty(reader);
  // ARCHIVE_WARN would mean that libarchive runs another program in place of a missing library.
  if (format == "gzip") return archive_read_support_filter_gzip(reader) == ARCHIVE_OK;
  if (format == "bzip2") return archive_read_support_filter_bzip2(reader) == ARCHIVE_OK;
  if (format == "xz") return archive_read_support_filter_xz(reader) == ARCHIVE_OK;
  return format == "zstd" && archive_read_support_filter_zstd(reader) == ARCHIVE_OK;
}

int open_archive(archive* reader, ArchiveModule::ReadInput read_input, void* context) {
  if (archive_read_open(reader, context, nullptr, read_input, nullptr) != ARCHIVE_OK) return -1;
  return archive_filter_count(reader) - 1;  // The input itself counts as a filter.
}

ArchiveModule::Status next_archive_member(archive* reader, std::string_view& path) {
  archive_entry* entry = nullptr;
  const int status = archive_read_next_header(reader, &entry);
  // A warning is about a name that the locale cannot spell.
  if (status != ARCHIVE_OK && status != ARCHIVE_WARN) return status == ARCHIVE_EOF ? end : failed;
  const char* name = archive_entry_pathname(entry);
  path = name != nullptr ? name : "";
  return ok;
}

ArchiveModule::Status next_archive_block(archive* reader, std::string_view& block) {
  const void* data = nullptr;
  std::size_t size = 0;
  la_int64_t offset = 0;
  const int status = archive_read_data_block(reader, &data, &size, &offset);
  if (status != ARCHIVE_OK) return status == ARCHIVE_EOF ? end : failed;
  block = {static_cast<const char*>(data), size};
  return ok;
}

constexpr ArchiveModule kArchiveModule{
    archive_read_new,    archive_read_free,  enable_archive_format, open_archive,
    next_archive_member, next_archive_block, archive_error_string};

}  // namespace

FORGE_STAT_EXPORT_MODULE(kArchiveModule);

}  // namespace forge_stat::trace
